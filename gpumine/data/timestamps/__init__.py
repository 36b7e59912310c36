"""From columns of numbers, dates and text to exact ticks."""

#!/usr/bin/env bash
# Minus-F1: the single cells of a range of periods, against the sequence's length and min_support.
set -e
gpumine generate sensors --rows 1000 --items 10 --plant cycle -o sequence.csv
gpumine sweep cycles sequence.csv --time time --above 75 --vary fraction=0.5,1 --vary min-support=25%,50%,75% \
    --set period=2:250 -o cells.csv --plot cells.png

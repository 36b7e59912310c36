#!/usr/bin/env bash
# TP-Mine: milestones against min_support and min_change.
set -e
gpumine generate baskets --rows "${ROWS:-1000000}" --plant transition -o quest.tsv
gpumine sweep transitional quest.tsv --set method=tp-mine --vary min-support=0.1%,0.5% --vary min-change=10%,50% -o changes.csv --plot changes.png

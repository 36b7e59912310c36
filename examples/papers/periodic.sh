#!/usr/bin/env bash
# 3P-growth: time, memory and patterns against min_ps and the period, then against the data's size.
set -e
gpumine generate baskets --rows "${ROWS:-1000000}" -o quest.tsv
gpumine sweep periodic quest.tsv --vary min-ps=0.05%,0.1%,0.2% --vary period=500,1500 -o thresholds.csv --plot thresholds.png
gpumine sweep periodic quest.tsv --vary fraction=0.2,0.6,1 --set period=1500 --set min-ps=0.1% -o size.csv --plot size.png

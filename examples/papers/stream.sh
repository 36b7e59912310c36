#!/usr/bin/env bash
# R3PStreamSW: rare patterns against the window and min_ps.
set -e
gpumine generate baskets --rows "${ROWS:-100000}" -o quest.tsv
gpumine sweep stream quest.tsv --vary window=4000,12000,20000 --vary min-ps=0.3%,0.5% \
    --set batch=100 --set period=70% --set rare-below=1% -o windows.csv --plot windows.png

#!/usr/bin/env bash
# DSTPM: seasonal patterns against the data's size and the number of threads.
# With a cluster, add --set scheduler=ADDRESS, and run it again for each number of workers.
set -e
gpumine generate seasonal --rows "${ROWS:-400000}" --items 12 --plant season -o series.parquet
gpumine sweep seasonal series.parquet --bins 3 --vary fraction=0.25,0.5,1 --vary threads=1,2 --set granule=4 \
    --set max-period=2 --set min-density=12 --set min-seasons=8 --set distance=40:90 -o seasons.csv --plot seasons.png

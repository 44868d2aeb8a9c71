#!/bin/sh
echo "{\"loss\": $LDFPG_PARAM_RATE}" > "$LDFPG_OUT/metrics.json"

#!/bin/sh
# Starts one Kafka node from its jars. There is no exec, as in many start scripts.
set -e
[ -e data/meta.properties ] || java -cp 'libs/*' kafka.tools.StorageTool format --cluster-id "$CLUSTER_ID" --config "$1"
java -cp 'libs/*' kafka.Kafka "$1"

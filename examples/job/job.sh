#!/bin/sh
# Two steps, of which the second must not run on half of the first one's work.
set -e
node export.js
echo "published"

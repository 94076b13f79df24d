// Exports 20 batches. On TERM it finishes the one in hand and exits 0, as well-behaved tools do.
const { setTimeout: sleep } = require("timers/promises");

let stopping = false;
process.on("SIGTERM", () => (stopping = true));

async function main() {
  for (let batch = 1; batch <= 20 && !stopping; batch++) {
    await sleep(500);
    console.log(`exported batch ${batch} of 20`);
  }
}
main();

// Usage: load.js ADDRESS new|kept-alive PAUSE_MS
// Sends 100 requests a second to an echo server, and retries none. Each body follows its head after
// PAUSE_MS, which keeps the request in flight. When its input ends, it prints what came of them.
const http = require("http");

const [host, client, pause] = process.argv.slice(2);
const INTERVAL_MS = 10;
const TIMEOUT_MS = 10_000;
// A pool has to give up an idle connection before the server does, which takes 5 s or more.
const agent = new http.Agent({ keepAlive: client === "kept-alive", timeout: 4000 });
const outcome = { requests: 0, reused: 0, failures: {}, slowest: 0 };

function exchange(body) {
  return new Promise((resolve, reject) => {
    const headers = { "Content-Length": body.length };
    const request = http.request({ host, agent, headers, method: "POST", signal: AbortSignal.timeout(TIMEOUT_MS) });
    request.on("error", reject).on("response", (response) => {
      outcome.reused += request.reusedSocket;
      response.toArray().then((parts) => resolve(`${response.statusCode} ${parts.join("")}`), reject);
    });
    request.flushHeaders();
    setTimeout(() => request.end(body), Number(pause));
  });
}

async function send() {
  const body = `request ${outcome.requests++}`;
  const sent = performance.now();
  const reply = await exchange(body).catch((error) => error.code);
  if (reply !== `200 ${body}`) outcome.failures[reply] = (outcome.failures[reply] ?? 0) + 1;
  else outcome.slowest = Math.max(outcome.slowest, Math.round(performance.now() - sent) / 1000);
}

const start = performance.now();
const clock = setInterval(() => {
  while (outcome.requests < (performance.now() - start) / INTERVAL_MS) send();
}, INTERVAL_MS);

process.stdin.on("end", () => clearInterval(clock)).resume();
process.on("exit", () => console.log(JSON.stringify(outcome)));
console.log("sending");

// The app of the launcher matrix. It logs what happens to it, holds a request
// until the suite makes the file `release`, and stops gracefully.
//
//   --name NAME     its name in the log (default: app); a "helper" or "job" serves nothing
//   --port PORT     default 8080
//   --connect PORT  keeps a connection to that port open, as to a database proxy
//   --once          handles one signal only, so that a second one kills it
//   --busy          blocks its event loop while it holds the request
//   --helper        starts a helper, and stops it after the last request
//   --owned         ends when its standard input does
//   --abrupt        exits as soon as it is signalled, whatever it has started
const { spawn } = require("child_process");
const fs = require("fs");
const http = require("http");
const net = require("net");

const flag = (name) => process.argv.includes(name);
const value = (name, fallback) => (flag(name) ? process.argv[process.argv.indexOf(name) + 1] : fallback);
const name = value("--name", "app");
const parent = process.ppid;

const note = (event) => fs.appendFileSync(`${process.env.SANDBOX}/log`, `${name} ${event}\n`);
const released = () => fs.existsSync(`${process.env.SANDBOX}/release`);
const whenReleased = (then) => (released() ? then() : setTimeout(whenReleased, 20, then));

function finish() {
  if (process.ppid === parent) note("kept its parent");
  note("cleaned up");
  fs.writeSync(1, `${name} wrote its last line\n`);
  process.exit(["app", "job"].includes(name) ? Number(process.env.CODE) : 0);
}

let helper;
function stopHelperAndFinish() {
  if (!helper || helper.exitCode !== null || helper.signalCode) return finish();
  helper.on("exit", finish).stdin.end();
}

const server = http.createServer((_, response) => {
  note("request");
  while (flag("--busy") && !released()) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  whenReleased(() => response.setHeader("Connection", "close").end("done\n"));
});

let stopping = false;
function stop(signal) {
  note(`signal ${signal.slice(3)}`);
  if (stopping) return;
  stopping = true;
  if (flag("--abrupt") || name === "helper") finish();
  // Clean-up takes a while, so that an init that does not wait cuts it short.
  if (server.listening) server.close(() => setTimeout(stopHelperAndFinish, 100));
}

for (const signal of ["SIGTERM", "SIGINT"]) process[flag("--once") ? "once" : "on"](signal, stop);
process.on("SIGHUP", () => note("signal HUP"));

function connect() {
  const socket = net.connect(Number(value("--connect")), "127.0.0.1", () => note("connected"));
  socket.on("error", () => stopping || setTimeout(connect, 20));
}

function serve() {
  if (flag("--connect")) connect();
  server.listen(Number(value("--port", 8080)), "127.0.0.1", () => note("ready"));
}

function work() {
  note("request");
  whenReleased(stopHelperAndFinish);
}

const begin = name === "job" ? work : serve;
if (name === "helper") {
  setInterval(() => {}, 60_000);
  if (flag("--owned")) process.stdin.on("end", finish).resume();
  if (process.send) process.send("ready");
  note("ready");
} else if (flag("--helper")) {
  const options = flag("--abrupt") ? [] : ["--owned"];
  helper = spawn(process.execPath, [__filename, "--name", "helper", ...options], { stdio: ["pipe", 1, 2, "ipc"] });
  helper.on("message", begin);
} else {
  begin();
}

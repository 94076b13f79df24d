// A server that TERM ends at once. It holds each request until the file `release` exists.
const fs = require("fs");
const http = require("http");
const { setTimeout: sleep } = require("timers/promises");

const server = http.createServer(async (_, response) => {
  console.log("app request");
  while (!fs.existsSync("release")) await sleep(10);
  response.end("done\n");
});
server.listen(8080, () => console.log("app ready"));

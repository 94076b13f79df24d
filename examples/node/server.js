// Echoes each request's body, and stops without losing a request.
const http = require("http");

let stopping = false;

const server = http.createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray().catch(() => []));
  // Only this header moves a kept-alive client to another replica.
  if (stopping) response.setHeader("Connection", "close");
  response.end(body);
});
server.listen(8080);

for (const signal of ["SIGTERM", "SIGINT"]) {
  process.on(signal, () => {
    stopping = true;
    // close() cuts idle connections, even as a client is reusing one. Let the busy ones leave first.
    setTimeout(() => server.close(), 1000);
  });
}

// Echoes each request's body after 250 to 350 ms. With --close it handles TERM, as most guides advise.
const server = require("http").createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray());
  setTimeout(() => response.end(body), 250 + 100 * Math.random());
});
server.listen(8080);

if (process.argv.includes("--close")) process.on("SIGTERM", () => server.close());

// Echoes each request's body, and stops without losing a request.
var builder = WebApplication.CreateBuilder(args);
builder.Logging.AddFilter("Microsoft.AspNetCore", LogLevel.Warning);
var app = builder.Build();

var stopping = app.Lifetime.ApplicationStopping;
// Kestrel's stop cuts idle connections, even as a client is reusing one. Let the busy ones leave first.
stopping.Register(() => Thread.Sleep(1000));

app.Run(async context =>
{
    var body = new MemoryStream();
    await context.Request.Body.CopyToAsync(body);
    // Only this header moves a kept-alive client to another replica.
    if (stopping.IsCancellationRequested) context.Response.Headers.Connection = "close";
    await context.Response.Body.WriteAsync(body.ToArray());
});
app.Run();

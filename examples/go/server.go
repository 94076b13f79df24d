// Echoes each request's body, and stops without losing a request.
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

var stopping atomic.Bool

func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// Only this header moves a kept-alive client to another replica.
	if stopping.Load() {
		w.Header().Set("Connection", "close")
	}
	w.Write(body)
}

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)

	server := &http.Server{Addr: ":8080", Handler: http.HandlerFunc(echo)}
	go func() {
		if err := server.ListenAndServe(); err != http.ErrServerClosed {
			log.Fatal(err)
		}
	}()

	<-stop
	stopping.Store(true)
	// Shutdown cuts idle connections, even as a client is reusing one. Let the busy ones leave first.
	time.Sleep(time.Second)
	// No timeout here: the platform's is the one deadline.
	if err := server.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}

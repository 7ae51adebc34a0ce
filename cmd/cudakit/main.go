// Command cudakit runs, checks and benchmarks CUDA kernels.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() { os.Exit(newApp().main(os.Args[1:])) }

// main runs one command line, and returns its exit code.
func (a *app) main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Caught, a closed pipe is an error from Write. Otherwise it would kill us with files unfinished.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return a.exit(a.execute(ctx, args))
}

package inject

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cudakit/internal/base/failure"
)

const (
	socketVariable   = "CUDAKIT_SOCKET"
	mostMessageBytes = 1 << 31
	// lastMessage is our own, and queues behind all that the program sent.
	lastMessage = "end"
)

// patience is how long a process that has outlived the program may keep a connection. Tests shorten it.
var patience = 5 * time.Second

// A Handler gets each connection that the library makes, one at a time, with its first message. The connection
// is closed when it returns.
type Handler func(message []byte, from *Connection)

// Connection leads to the library in one process, and cxx/connection.h is its other end. A message is its size as
// an int64, negative for an error, and then its bytes.
type Connection struct {
	socket   net.Conn
	received []byte
}

// ErrEnded means that the process has gone.
var ErrEnded = errors.New("the program ended")

// LibraryError is what went wrong in the process, such as "the kernel failed with CUDA_ERROR_ILLEGAL_ADDRESS".
type LibraryError string

func (e LibraryError) Error() string { return string(e) }

// Send does not wait for an answer.
func (c *Connection) Send(message string) error {
	size := binary.NativeEndian.AppendUint64(nil, uint64(len(message)))
	if _, err := c.socket.Write(append(size, message...)); err != nil {
		return ErrEnded
	}
	return nil
}

// Ask returns the answer, which is valid until the next one.
func (c *Connection) Ask(request string) ([]byte, error) {
	if err := c.Send(request); err != nil {
		return nil, err
	}
	return c.receive()
}

func (c *Connection) receive() ([]byte, error) {
	var size int64
	if binary.Read(c.socket, binary.NativeEndian, &size) != nil || size < -mostMessageBytes || size > mostMessageBytes {
		return nil, ErrEnded
	}
	length := int(max(size, -size))
	c.received = slices.Grow(c.received[:0], length)[:length]
	if _, err := io.ReadFull(c.socket, c.received); err != nil {
		return nil, ErrEnded
	}
	if size < 0 {
		return nil, LibraryError(c.received)
	}
	return c.received, nil
}

// listen makes a socket with an abstract name, which leaves nothing behind however we end. stop returns once
// all that was sent before it has been handled.
func listen(ctx context.Context, handle Handler) (name string, stop func() error, err error) {
	name = "cudakit-" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + name})
	if err != nil {
		return "", nil, socketError(err)
	}
	ended, end := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- serve(ended, listener, handle)
		listener.Close() // so that no process waits for an answer
	}()
	return name, func() error {
		end()
		socket, err := net.Dial("unix", "@"+name)
		for errors.Is(err, unix.EAGAIN) { // the queue is full
			time.Sleep(time.Millisecond)
			socket, err = net.Dial("unix", "@"+name)
		}
		if err == nil {
			defer socket.Close()
			err = (&Connection{socket: socket}).Send(lastMessage)
		}
		if err != nil {
			listener.Close()
		}
		return <-served
	}, nil
}

func socketError(cause error) error {
	return failure.Machine.Errorf("the program cannot reach cudakit: %w; allow Unix sockets, and more open files", cause)
}

func serve(ended context.Context, listener *net.UnixListener, handle Handler) (err error) {
	defer failure.Recover(&err)
	var c Connection
	serveOne := func(socket *net.UnixConn) (isLast bool) {
		defer socket.Close()
		if !isSameUser(socket) {
			return false
		}
		defer context.AfterFunc(ended, func() { _ = socket.SetDeadline(time.Now().Add(patience)) })()
		c.socket = socket
		message, err := c.receive()
		if string(message) == lastMessage {
			return true
		}
		if err == nil { // or else the process died, which its parent will say if it matters
			handle(message, &c)
		}
		return false
	}
	for {
		socket, err := listener.AcceptUnix()
		if err != nil {
			return socketError(err)
		}
		if serveOne(socket) {
			return nil
		}
	}
}

// isSameUser is needed because anyone can connect to an abstract name.
func isSameUser(socket *net.UnixConn) (same bool) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // if it fails, same stays false
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		same = err == nil && int(peer.Uid) == os.Geteuid()
	})
	return same
}

package lines

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const pollMillis = 100

type stoppable struct {
	done      <-chan struct{}
	abandoned <-chan struct{} // the run has failed, and must not wait for another line to say so
	file      *os.File
}

// Until returns a reader of file that ends when ctx does. A read of standard input cannot be
// interrupted, so it starts one only when there is something to read.
func Until(ctx context.Context, file *os.File) io.Reader {
	return &stoppable{done: ctx.Done(), file: file}
}

func (s *stoppable) Read(p []byte) (int, error) {
	for {
		select {
		case <-s.done:
			return 0, io.EOF
		case <-s.abandoned:
			return 0, context.Canceled
		default:
		}
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(s.file.Fd()), Events: unix.POLLIN}}, pollMillis)
		if ready > 0 {
			return s.file.Read(p)
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
	}
}

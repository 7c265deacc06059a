package servers_test

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"rulecast/integration/servers/servertest"
)

func TestProxyBreaksLinks(t *testing.T) {
	target, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer target.Close()
	proxy := servertest.Proxy(t, target.Addr().String())
	// greeted connects through the proxy, to a server that says hello and hangs up.
	greeted := func(patience time.Duration) (string, error) {
		client, err := net.Dial("tcp", proxy.Addr)
		require.NoError(t, err)
		defer client.Close()
		server, err := target.Accept()
		require.NoError(t, err)
		_, err = io.WriteString(server, "hello")
		require.NoError(t, err)
		require.NoError(t, server.Close())
		require.NoError(t, client.SetDeadline(time.Now().Add(patience)))
		heard, err := io.ReadAll(client)
		return string(heard), err
	}

	proxy.CutAfter(2)
	heard, err := greeted(time.Minute)
	require.NoError(t, err)
	require.Equal(t, "he", heard)

	proxy.Silence()
	heard, err = greeted(100 * time.Millisecond)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Empty(t, heard)

	proxy.Restore()
	heard, err = greeted(time.Minute)
	require.NoError(t, err)
	require.Equal(t, "hello", heard)
}

package mesh

import (
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyPrivateAddressesAreAdvertised(t *testing.T) {
	local := func() (ips []netip.Addr) {
		for text := range strings.FieldsSeq("10.1.1.1 100.64.0.9 100.128.0.1 127.0.0.1 169.254.1.1 203.0.113.5 2001:db8::1 fd00::2 fe80::1") {
			ips = append(ips, netip.MustParseAddr(text))
		}
		return ips
	}
	const private = "10.1.1.1:7 100.64.0.9:7 [fd00::2]:7"
	for listen, want := range map[string]string{
		"": "", ":0": private, "0.0.0.0:7": private, "[::]:7": private, "127.0.0.1:0": "127.0.0.1:7", "desk.example:7": "desk.example:7",
	} {
		if got := strings.Join(advertised(listen, 7, local), " "); got != want {
			t.Errorf("%q: got %q, want %q", listen, got, want)
		}
	}
}

func TestWakingAndNewAddressesAreNoticedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, slept, host atomic.Int64
		go watchNetwork(t.Context(), 2*time.Second, func() { calls.Add(1) },
			func() time.Time { return time.Now().Add(time.Duration(slept.Load())) },
			func() []netip.Addr { return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, byte(host.Load())})} })
		for want, happen := range []func(){func() {}, func() { slept.Add(int64(time.Hour)) }, func() { host.Add(1) }} {
			happen()
			time.Sleep(time.Minute + time.Millisecond)
			if got := calls.Load(); got != int64(want) {
				t.Errorf("%d calls, want %d", got, want)
			}
		}
	})
}

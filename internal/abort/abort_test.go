package abort

import (
	"errors"
	"io"
	"testing"
)

func TestAFailureEndsTheWorkAndComesBackAsItWas(t *testing.T) {
	err := Try(func() error {
		If(nil)
		Must(0, io.EOF)
		t.Error("the work went on")
		return nil
	})
	if !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestAnyOtherPanicIsNotCaught(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "a bug" {
			t.Errorf("got %v", cause)
		}
	}()
	_ = Try(func() error { panic("a bug") })
}

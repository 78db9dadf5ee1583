//go:build unix

package history

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"cabecao-node/internal/testbed"
)

func TestAConflictIsSettledClashByClash(t *testing.T) {
	name, text := testbed.Seeded(1)
	text = strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n")) // with no ending on its last line
	w := testbed.New(t, testbed.Options{Files: map[string]string{name: text}})
	laptop, desktop := w.Pair()
	side := func(word string) string {
		return testbed.WithLine(testbed.WithLine(testbed.WithLine(text, 2, "Um "+word), 12, "Dois "+word), 20, "Três "+word)
	}
	copy := clash(w, laptop, desktop, name, side("laptop"), side("desktop"))
	own, other := "laptop", "desktop"
	if laptop.Read(name) != side(own) {
		own, other = other, own
	}
	page := openPage(t, laptop)
	page.awaitCount(".clash", 3)
	if got, want := page.texts(".clash mark"), slices.Repeat([]string{own, other}, 3); !slices.Equal(got, want) {
		t.Errorf("the marked words are %q", got)
	}
	if shown := page.texts(".conflict")[0]; strings.Contains(shown, "7. Sobre") || !strings.Contains(shown, "11. Sobre") {
		t.Errorf("only the lines far from a clash should be folded:\n%s", shown)
	}

	page.click(".clash .note")
	page.await(".conflict .buttons", "2 left to choose")
	page.awaitCount(".settle:disabled", 1)
	// A choice outlasts a change elsewhere in the note, and the change outlasts the choices.
	desktop.Write(name, testbed.WithLine(side(own), 3, "Mais tarde."))
	page.await(".conflict", "3. Mais tarde.")
	page.awaitCount(".clash :checked", 1)
	page.click(".clash:nth-of-type(2) .copy")
	page.press(kb.Tab + kb.Tab + kb.ArrowDown + kb.ArrowDown + kb.Tab + kb.Enter)
	desktop.AwaitGone(copy)
	want := testbed.WithLine(testbed.WithLine(side(own), 3, "Mais tarde."), 12, "Dois "+other)
	desktop.AwaitText(name, testbed.WithLine(want, 20, "Três "+own+"\r\n20. Três "+other))
}

func TestALineTakenOutAfterAConflictDoesNotComeBackUnasked(t *testing.T) {
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	name, text := testbed.Seeded(1)
	copy := clash(w, laptop, desktop, name,
		testbed.WithLine(testbed.WithLine(text, 3, "Do laptop."), 10, "Errado."),
		testbed.WithLine(testbed.WithLine(text, 3, "Do desktop."), 15, "Errado."))
	mended := testbed.WithLine(text, 3, "Certo.")
	laptop.Write(name, mended)
	page := openPage(t, laptop)
	page.awaitCount(".clash", 1)
	loser := "Do desktop."
	if strings.Contains(copy, "laptop") {
		loser = "Do laptop."
	}
	page.click(".clash .copy")
	page.click(".settle")
	laptop.AwaitGone(copy)
	laptop.AwaitText(name, testbed.WithLine(text, 3, loser))
}

// drawing is a PNG of a disc.
func drawing(width int, ink color.Color) string {
	picture := image.NewPaletted(image.Rect(0, 0, width, 160), color.Palette{color.RGBA{214, 232, 240, 255}, ink})
	for x := range width {
		for y := range 160 {
			if dx, dy := x-width/2, y-80; dx*dx+dy*dy < 3000 {
				picture.SetColorIndex(x, y, 1)
			}
		}
	}
	var out bytes.Buffer
	_ = png.Encode(&out, picture)
	return out.String()
}

func TestPicturesAreShownBeforeAndAfter(t *testing.T) {
	const svg = `<svg xmlns="http://www.w3.org/2000/svg" onload="window.planted=1"></svg>`
	laptop := testbed.New(t).Cluster([]string{"laptop"})[0]
	var commit string
	for _, width := range []int{200, 300} {
		laptop.Locked(func() {
			laptop.Save("raw/plan.png", drawing(width, color.Black))
			laptop.Save("raw/drawing.svg", fmt.Sprint(svg, width))
			laptop.Save("raw/fake.png", fmt.Sprint(svg, "\x00", width))
			commit = laptop.Commit("Draw")
		})
	}
	page := openPage(t, laptop)
	widths := func(selector string, want ...int) {
		t.Helper()
		page.until(fmt.Sprint("the pictures are as wide as ", want), func() bool {
			return slices.Equal(want, eval[[]int](page, `[...document.querySelectorAll(%s)].map((e) => e.naturalWidth)`, selector))
		})
	}
	page.click(row(commit) + " summary")
	page.await(row(commit)+" ins", svg)
	page.await(row(commit)+" .picture", "Not text")
	widths(".row img", 200, 300)
	page.click(row(commit) + " .act")
	widths("#dialog img", 300, 200)
	if eval[bool](page, `"planted" in window || document.querySelector("svg") !== null`) {
		t.Error("a drawing was run")
	}
}

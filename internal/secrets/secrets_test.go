package secrets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// noise stands in for random characters, so that this file holds no secret.
func noise(n int) string {
	const symbols = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	out := make([]byte, n)
	for i := range out {
		out[i] = symbols[(n+i*23)%len(symbols)]
	}
	return string(out)
}

var (
	github    = "ghp_" + noise(36)
	keyHeader = "-----BEGIN RSA " + "PRIVATE KEY-----"
)

func found(path, text, known string) string {
	var out []string
	for _, f := range Scan(path, []byte(text), []byte(known)) {
		out = append(out, fmt.Sprint(f.Line, " ", f.Rule))
	}
	return strings.Join(out, ", ")
}

func TestEachRuleHoweverTheFileWasSaved(t *testing.T) {
	for rule, lines := range map[string][]string{
		"private-key": {
			keyHeader + "\n" + noise(64) + "\n-----END", `"` + keyHeader + `\n` + noise(24) + `\n"`, "> " + keyHeader + "\n> " + noise(64),
			keyHeader + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n" + noise(64),
			keyHeader + "\n\u00a0" + noise(64), keyHeader + "\n" + noise(16) + "\n" + noise(16), `"` + keyHeader + `\n" +` + "\n" + `"` + noise(64),
			"-----BEGIN PGP " + "PRIVATE KEY BLOCK-----\n\n" + noise(64),
		},
		"aws-access-key-id":     {"AKIA" + strings.ToUpper(noise(16)), "id=ASIA" + strings.ToUpper(noise(16)) + "."},
		"aws-secret-access-key": {"aws_secret_access_key = " + noise(39) + "/", `"SecretAccessKey": "` + noise(40) + `"`, "MYSECRETKEY=" + noise(40)},
		"github-token":          {github, "token: " + github, "github_pat_" + noise(22) + "_" + noise(59), `"a\n` + github + `"`},
		"gitlab-token":          {"glpat-" + noise(20)},
		"slack-token":           {"xoxb-" + noise(10), "xapp-1-" + noise(12)},
		"stripe-key":            {"sk_live_" + noise(16), "rk_live_" + noise(24)},
		"google-api-key":        {"?key=AIza" + noise(35)},
		"anthropic-api-key":     {"sk-ant-" + noise(24)},
		"openai-api-key":        {"`sk-proj-" + noise(20) + "`"},
		"npm-token":             {"npm_" + noise(36)},
		"jwt":                   {"Bearer eyJ" + noise(20) + ".eyJ" + noise(30) + "." + noise(43)},
		"url-credentials":       {"postgres://app:" + noise(4) + "@db/x", "mysql://u:" + "mypassword@[::1]", "redis://:" + noise(9) + "@cache"},
		"cabecao-confirm-token": {"cbc_ct_m1x_" + noise(43)},
		genericRule: {
			"senha: " + noise(8), "DB_PASSWORD=" + noise(8), "pwd := '" + noise(8) + " !'", `"apiKey" => "` + noise(16) + `",`,
			"- **Senha:** " + noise(8), "**token**: `" + noise(16) + "`", "client_secret_prod = " + noise(16), "SECRET_KEY=" + noise(50),
			"PGPASSWORD=" + noise(9) + " psql", "AUTHTOKEN=" + noise(20), "senha:\u00a0" + noise(8), "senha2: " + noise(8), "senha_produção: " + noise(8),
			"access_token: ya29.a" + noise(20) + "-" + noise(9), "SENDGRID_API_KEY=SG.a" + noise(20) + "-x.b" + noise(20),
			`senha: "` + noise(9) + ` (até março)"`, "senha: ATLAS_PROD" + "2027Q6", "password: " + noise(8) + "...",
			"(a senha: **" + noise(8) + "**).", "senha: " + noise(8) + "\u00a0e só", "password_hash: " + noise(20),
			"X-API-Key: " + noise(16), `{\"password\":\"` + noise(8) + `\"}`,
		},
	} {
		for _, line := range lines {
			text := "# Anotações\n" + line + "\n"
			utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
			for _, saved := range []string{
				text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text), utf16, strings.Replace(text, "ç", "c\u0327", 1),
			} {
				if got := found("a.md", saved, ""); got != "2 "+rule {
					t.Errorf("%q: got %q, want %s", saved, got, rule)
				}
				if got := found("a.md", saved, text); got != "" {
					t.Errorf("%q is known, but got %q", saved, got)
				}
			}
		}
	}
}

func TestWhatIsNotASecret(t *testing.T) {
	for _, line := range []string{
		"ghp_" + noise(35), "ghp_" + strings.Repeat("x", 36), "AKIA" + "IOSFODNN7EXAMPLE", "AKIA" + strings.ToUpper(noise(17)), "risk-" + noise(30),
		"sk-learn-is-a-library-for-models", "eyJ" + noise(20) + "." + noise(20) + ".a",
		keyHeader + "\n...\n-----END", keyHeader + " starts a file, such as " + noise(30),
		"postgres://app:postgres@db", "https://u:${PASS}@h", "https://u:$PASS@h", "https://u:<pass>@h", "https://u:abc@h",
		"https://h:8080/a@b",
		"postgres://app:sua_senha@h", "postgres://app:[SENHA]@h", "https://u:%PASS%@h", "xoxb-seu-token-aqui", "a-sk-" + noise(30),
		"pwd: INSERT" + noise(8), "pwd: fake-" + noise(8), "pwd: " + noise(8) + "(1)x", "secretária: " + noise(20),
		"secret-scanner: " + noise(20), "TOKENS=" + noise(20), "secret_scanning_alert_fixed_in_commit: " + noise(20),
		keyHeader + "\nBegins the file\nand then comes the key itself",
		"ssh://git@host:22",
		"password: " + noise(7), "password: onlyletters", "password: a1a1a1a1a1", "token: " + noise(15), "senha: coração" + noise(8),
		"password: changeme123", "password: <" + noise(8) + ">", "password: {{ " + noise(8) + " }}", "password: " + noise(4) + "..." + noise(8),
		"token: 01M79D4QRCZ7DMHZAQGPTZ91MV", "token: 3f2b8c1e-7d4a-4b9e-a1c3-5e6f7a8b9c0d", "secret: /run/secrets/" + noise(16),
		"secret: ~/" + noise(16), "token: https://h/" + noise(16), "password: $DB2PASSWORD", "password = config.db2password",
		"password = read2password()", "senha: [[Cofre2026]]", "desenhar: " + noise(20), "resenha: " + noise(20), "tokenizer: " + noise(20),
		"token_url: " + noise(20), "secret_name: " + noise(20), "tokenTtl: " + noise(20), "password == " + noise(8),
	} {
		if got := found("a.md", line+"\n", ""); got != "" {
			t.Errorf("%q: got %q", line, got)
		}
	}
}

func TestAllowMarker(t *testing.T) {
	for text, want := range map[string]string{
		github + " <!-- " + allowMarker + " -->\n" + github:              "2 github-token",
		"\ufeff<!-- " + allowMarker + " -->\r\n" + github:                "",
		"# " + allowMarker + "\n" + keyHeader + "\n" + noise(64):         "",
		allowMarker + "\n" + github + "\n" + github:                      "3 github-token",
		"> " + allowMarker + "\n" + github:                               "2 github-token",
		allowMarker + "\r\r" + github:                                    "3 github-token",
		"use " + allowMarker + "\n" + github:                             "2 github-token",
		"---\nsenha: >- # " + allowMarker + "\n " + noise(8) + "\n---\n": "",
	} {
		if got := found("a.md", text, ""); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTheMarkerCountsForNothingInAnAgentsText(t *testing.T) {
	for _, text := range []string{
		github + " " + allowMarker, allowMarker + "\n" + github, "---\na: \"\\x67" + github[1:] + "\" # " + allowMarker + "\n---\n",
	} {
		data := []byte(text)
		if Scan("a.md", data, nil) != nil || len(ScanUnmarked("a.md", data, nil)) != 1 || ScanUnmarked("a.md", data, data) != nil {
			t.Errorf("%q: got %v", text, ScanUnmarked("a.md", data, nil))
		}
	}
}

func TestAFindingHoldsTheWholeValueAndNeverShowsIt(t *testing.T) {
	other, key := "ghp_"+noise(37), noise(64)+noise(63)+noise(9)
	for text, want := range map[string][]string{
		"token=" + github + " https://u:" + other + "@h":                        {github, other},
		"senha: " + noise(8) + ", " + github:                                    {noise(8), github},
		"> " + keyHeader + "\r\n> " + key[:64] + "\r\n> " + key[64:] + "\r\n-":  {key},
		keyHeader + `\n` + key[:70] + `\n` + key[70:] + `\n-----END`:            {key},
		keyHeader + " " + key[:64] + " " + key[64:128] + " " + key[128:] + " -": {key},
	} {
		findings := Scan("a.md", []byte(text), nil)
		encoded, _ := json.Marshal(findings)
		shown := fmt.Sprintf("%v %+[1]v %s", findings, encoded)
		for _, value := range want {
			if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Value == value }) ||
				len(findings) != len(want) || strings.Contains(shown, value) {
				t.Errorf("%q: got %s", text, shown)
			}
		}
	}
}

func TestDecodedFrontMatter(t *testing.T) {
	for yaml, want := range map[string]string{
		`a: "\x67` + github[1:] + `"`:                         "2 github-token",
		`"\x67` + github[1:] + `": 1`:                         "2 github-token",
		"a: 1\na: \"\\a" + github + `"`:                       "3 github-token",
		"senha: >-\n  " + noise(8):                            "2 " + genericRule,
		"db:\n  password:\n    - " + noise(8):                 "4 " + genericRule,
		"token: |\n  text\n  " + github:                       "4 github-token",
		"private_key: |\n  " + keyHeader + "\n  " + noise(64): "3 private-key",
	} {
		text := "---\n" + yaml + "\n---\n"
		if got := found("a.md", text, ""); got != want {
			t.Errorf("%q: got %q, want %q", yaml, got, want)
		}
		if got := found("a.md", "---\nnew: 1\n"+yaml+"\n---\n", text); got != "" {
			t.Errorf("%q is known, but got %q", yaml, got)
		}
	}
}

func TestANewKeyUnderAKnownHeader(t *testing.T) {
	key := func(last int) string { return keyHeader + "\n" + noise(64) + "\n" + noise(last) + "\n-----END\n" }
	if got := found("a.md", key(61), key(60)); got != "1 private-key" {
		t.Errorf("a new body: got %q", got)
	}
	if got := found("a.md", key(60)+"more\n", key(60)); got != "" {
		t.Errorf("the same body: got %q", got)
	}
}

func TestOnlyATrueBinaryIsSkipped(t *testing.T) {
	for _, c := range [][3]string{{"a.PNG", "\x89PNG\x00\n", ""}, {"a.png", "text\n", "2 github-token"}, {"a.tar", "\x00\n", "2 github-token"},
		{"a.pdf", "%PDF-1.7\n", ""}, {"a.key", "\xc9 texto\n", "2 github-token"}, {"a.md", "\x00\n", "2 github-token"}} {
		if got := found(c[0], c[1]+github, ""); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestKnownHidesExactlyItsOwnLines(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "some text", "other text", github, "a " + github, github + " b", "pwd=" + noise(9)}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		now, known := lines.Draw(t, "now"), lines.Draw(t, "known")
		data := []byte(strings.Join(now, "\n"))
		want := slices.DeleteFunc(Scan("a.md", data, nil), func(f Finding) bool { return slices.Contains(known, now[f.Line-1]) })
		if got := Scan("a.md", data, []byte(strings.Join(known, "\n"))); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// repetitive holds the starts of secrets, which a careless scan would read again and again.
var repetitive = []string{"sk-", "ghp_ ", "eyJ.", "pwd=", ":", "a://", "\\", " ", keyHeader, keyHeader + "Hash:", "pwd=" + noise(8) + "xxxx "}

func TestASecretAtTheEndOfAHugeLine(t *testing.T) {
	for _, piece := range repetitive {
		if got := found("a.md", strings.Repeat(piece, 300_000/len(piece))+" "+github, ""); !strings.Contains(got, "1 github-token") {
			t.Errorf("after %q: got %q", piece, got)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{github, keyHeader + `\n` + noise(30), "---\nsenha: >\n " + noise(8) + "\n---\n", "a://b:" + noise(5) + "@c", "\xff\xfea\x00"} {
		f.Add([]byte(seed), []byte(seed[:len(seed)/2]))
	}
	f.Fuzz(func(t *testing.T, data, known []byte) {
		for _, finding := range Scan("a.md", data, known) {
			if finding.Path != "a.md" || finding.Line < 1 || finding.Line > 1+bytes.Count(toLines(toUTF8(data)), []byte("\n")) {
				t.Fatalf("got %+v", finding)
			}
		}
		if got := Scan("a.md", data, data); got != nil {
			t.Fatalf("a published file gave %v", got)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	run := func(name, text, known string) {
		data, old := []byte(text), []byte(known)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				Scan("a.md", data, old)
			}
		})
	}
	var journal strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&journal, "- 2026-11-12 · add fact: Anotação número %d\n", i)
	}
	log := journal.String()
	index := log[:300_000]
	run("note", "---\ntype: fact\ntitle: Reunião\n---\n"+strings.Repeat("A equipe decidiu adiar a entrega para sexta.\n", 10), "")
	run("catalog, both ends", "first\n"+index+"\nlast\n", index+"\n")
	run("journal, appended", log+"more\n", log)
	run("journal, all new", log, "")
	for i, piece := range repetitive {
		run(fmt.Sprint("one line ", i), strings.Repeat(piece, 2_000_000/len(piece)), "")
	}
}

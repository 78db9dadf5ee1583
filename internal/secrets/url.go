package secrets

import (
	"bytes"
	"strings"
)

const stockPasswords = " password passwd pass senha secret segredo token postgres postgresql mysql redis mongo" +
	" rabbitmq admin root user usuario guest test teste mypassword minhasenha suasenha "

// findURLCredentials looks for scheme://user:password@host.
func findURLCredentials(hits []hit, text []byte, start int) []hit {
	for at := range occurrences(text, start, "://") {
		from := at + len("://")
		authority := text[from : from+run(text[from:], inAuthority)]
		colon, host := bytes.IndexByte(authority, ':'), bytes.LastIndexByte(authority, '@')
		if at == 0 || !alnum(text[at-1]) || colon < 0 || host < colon || host == len(authority)-1 {
			continue
		}
		password := authority[colon+1 : host]
		if len(password) >= 4 && !isPort(password) && !isPlaceholder(password) && !isVariable(password) &&
			!strings.Contains(stockPasswords, " "+strings.ToLower(string(password))+" ") {
			hits = append(hits, hit{"url-credentials", at, from + colon + 1, from + host})
		}
	}
	return hits
}

// isPort reports whether what follows the colon is a port and then a query or prose with an @ in it.
func isPort(text []byte) bool {
	n := run(text, digit)
	return 0 < n && n <= 5 && n < len(text) && strings.IndexByte("?#),", text[n]) >= 0
}

func inAuthority(c byte) bool { return c > ' ' && c != '/' && !quote(c) }

package secrets

import (
	"bytes"
	"strings"

	"cabecao-node/internal/note"
)

// scanFrontMatter finds the secrets that show only once YAML is decoded: behind escapes, or on
// another line than their name.
func scanFrontMatter(data, known []byte, markers bool) []Finding {
	front := note.FrontMatter(data)
	if !mayHideSecret(front) || bytes.Equal(front, note.FrontMatter(known)) {
		return nil
	}
	// What is spelled out is scanText's to judge, line by line.
	judged := map[string]bool{}
	for _, secret := range secretsIn(front) {
		judged[secret.value] = true
	}
	for _, value := range note.Values(known) {
		for _, secret := range secretsIn(assignment(value)) {
			judged[secret.value] = true
		}
	}
	var findings []Finding
	at, allowed := cursor{text: data}, false
	for _, value := range note.Values(data) {
		for at.number < value.Line {
			at.next()
			allowed = markers && at.allowed()
		}
		for _, secret := range secretsIn(assignment(value)) {
			if !allowed && !judged[secret.value] {
				findings = append(findings, Finding{Line: value.Line, Rule: secret.rule, Value: secret.value})
			}
		}
	}
	return findings
}

// mayHideSecret spares most notes the YAML parser, which costs many times the rest of the scan.
func mayHideSecret(front []byte) bool {
	if bytes.IndexByte(front, '\\') >= 0 {
		return true
	}
	for _, operator := range []string{":", "="} {
		for at := range occurrences(front, 0, operator) {
			name := nameBefore(front, at)
			if _, telling := judgeName(name); telling || isAWSName(name) {
				return true
			}
		}
	}
	return false
}

func assignment(v note.Value) []byte {
	return []byte(v.Key[max(0, len(v.Key)-maxName):] + `: "` + strings.TrimSpace(v.Text) + `"`)
}

func secretsIn(text []byte) []hit { return search(text, []span{{0, len(text)}}) }

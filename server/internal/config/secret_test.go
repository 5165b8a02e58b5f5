package config

import "testing"

func TestAPlaceholderIsNoSecret(t *testing.T) {
	for text, refused := range map[Secret]bool{
		"${ADMIN_TOKEN}": true, "${TOKEN:-}": true, "$ADMIN_TOKEN": true, "$(API_KEY)": true, "{{ .Values.token }}": true, "%API_KEY%": true, "<your secret>": true,
		"postgres://app:${PASSWORD}@db/lh": true, "postgres://app:$PASSWORD@db/lh": true, "$DATA_DIR/lh.db": true,
		"whsec_a$B9{x}": false, "$2b$12$abcdef": false, "postgres://app:%24AB%40@db/lh": false, "a<b>c": false,
	} {
		if err := text.check(); (err != nil) != refused {
			t.Errorf("%s: got %v", string(text), err)
		}
	}
}

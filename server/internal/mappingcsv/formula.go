package mappingcsv

import (
	"bufio"
	"bytes"
	"regexp"
)

// bareFormula is ="00123" without quotes around it, as many shops export it. No valid CSV has these characters in this order.
var bareFormula = regexp.MustCompile(`(^|[,;\t|])="([^",;\t|\r\n]+)"`)

// formulaQuoter makes valid CSV of such cells.
type formulaQuoter struct {
	lines *bufio.Reader
	rest  []byte
}

func (q *formulaQuoter) Read(p []byte) (int, error) {
	if len(q.rest) == 0 {
		line, err := q.lines.ReadSlice('\n')
		if q.rest = line; len(line) == 0 {
			return 0, err
		}
		if bytes.Contains(line, []byte(`="`)) {
			q.rest = bareFormula.ReplaceAll(line, []byte(`$1"=""$2"""`))
		}
	}
	n := copy(p, q.rest)
	q.rest = q.rest[n:]
	return n, nil
}

package mappingcsv

import (
	"encoding/csv"
	"io"
)

// Writer writes a file that Reader reads back exactly, and in which no cell is a formula.
type Writer struct{ csv *csv.Writer }

// NewWriter starts a file with its header.
func NewWriter(w io.Writer) *Writer {
	writer := &Writer{csv.NewWriter(w)}
	header := columnNames
	// Without a byte order mark, Excel reads the file in the system's old encoding.
	header[0] = "\uFEFF" + header[0]
	_ = writer.csv.Write(header[:]) // buffered: Flush reports a failure
	return writer
}

// Write adds a row.
func (w *Writer) Write(row Row) error {
	for i, text := range row {
		row[i] = encodeCell(i, text)
	}
	return w.csv.Write(row[:])
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// Package faulttest holds only tests. They run the real server against the
// simulator and break what is around it: the process, the disk, the network and
// the database. README.md says what each proves and how to run it for longer.
package faulttest

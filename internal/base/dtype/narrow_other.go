//go:build !amd64

package dtype

// Narrow has a fast way only on x86-64.
func (t Type) Narrow([]byte, Type, []byte, int) bool { return false }

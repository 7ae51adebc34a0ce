package workload

// Flags are values by flag, as in "--arg rows": "7".
type Flags = map[string]string

// Arguments lets a check run a user's case with other numbers.
type Arguments interface {
	// OtherSizes are sizes a little smaller than the given ones: odd, and unequal to each other.
	OtherSizes() []Flags
	// OtherScalars each give one scalar another value.
	OtherScalars() []Scalar
	// With returns the case as those flags would make it. It is nil if they make no case that could run.
	With(Flags) *Case
	// Chosen has the values that the case got from flags with several.
	Chosen() Flags
}

// Scalar is another value for a parameter.
type Scalar struct {
	Name, Value string
	// WasZero means that it may have kept the kernel from reading an output, as beta does in a product.
	WasZero bool
	// MayIndex means that it is an integer, whose other value may well lead outside a buffer.
	MayIndex bool
}

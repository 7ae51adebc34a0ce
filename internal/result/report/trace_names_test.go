package report

import (
	"testing"

	"cudakit/internal/result/record"
)

func TestTracedKernelsAreToldApart(t *testing.T) {
	const elementwise = "at::native::elementwise_kernel<4, at::native::"
	cases := []struct{ name, brief, text string }{
		{elementwise + "sin_kernel_cuda(at::TensorIteratorBase&)::{lambda()#2}>", "elementwise_kernel<…sin_kernel_cuda…>", "sin_kernel_cuda"},
		{elementwise + "FillFunctor<float>, std::array<char*, 1ul> >", "elementwise_kernel<…FillFunctor…>", "FillFunctor"},
		{"ns::spmv<8>", "ns::spmv<8>", "spmv"},
		{"stage<1>", "stage<1>", "stage<1>"},
		{"stage<2>", "stage<2>", "stage<2>"},
		{"add", "add", "symbol of add"},
		{"add2", "add2", "add2"},
	}
	var all []record.Traced
	for _, c := range cases {
		all = append(all, record.Traced{Name: c.name, Symbol: "symbol of " + c.name})
	}
	for i, c := range cases {
		if brief, text := briefName(all[i], all), kernelText(all[i], all); brief != c.brief || text != c.text {
			t.Errorf("%s is shown as %q and captured as %q", c.name, brief, text)
		}
	}
}

package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/expr"
	"cudakit/internal/base/quantity"
	"cudakit/internal/command/inspect"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/report"
)

func (a *app) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect KERNEL|FILE.cu",
		Short: "Show a kernel's signature, registers, memory, occupancy, PTX or SASS",
		Long: `Show each kernel of a .cu file, or each instantiation of a built-in: its parameters, registers,
shared and local memory and spills. A file's host functions are listed too, for --call and
--reference. Nothing is launched, and only the occupancy needs a GPU.`,
		Example: `  cudakit inspect saxpy.cu
  cudakit inspect blur.cu --kernel 'blur<float,16>' --arch sm_80 --ptx
  cudakit inspect add --dtype f16 --block 1024
  cudakit inspect scale --rows 4 --cols 8 --sass`,
		Args: cobra.ArbitraryArgs,
	}
	r, flags := &inspect.Request{}, cmd.PersistentFlags()
	flags.Var(parsed(&r.Block, "256", "dims", parseBlock), "block", "threads per block, for the occupancy")
	flags.Var(parsed(&r.Shared, "0", "bytes", quantity.Bytes), "shared", "dynamic shared memory, for the occupancy")
	flags.StringVar(&r.Build.Arch, "arch", "", "`architecture`, such as sm_90 (default: the GPU's; with none, "+inspect.FallbackArch+" for a file)")
	flags.BoolVar(&r.PTX, "ptx", false, "print the PTX")
	flags.BoolVar(&r.SASS, "sass", false, "print the machine code, which needs cuobjdump and nvdisasm")
	inspectFiles := func(_ *cobra.Command, files []string) error {
		build := a.job.Source.Build
		build.Files, build.Arch = files, r.Build.Arch
		r.Build = build
		return a.inspect(*r)
	}
	cmd.RunE = onFiles(inspectFiles, "kernel", "inspect needs a kernel or a .cu file; try `cudakit inspect add`")
	for _, spec := range kernels.Builtins() {
		cmd.AddCommand(a.inspectKernelCommand(spec, r))
	}
	return cmd
}

func parseBlock(text string) (launch.Dim, error) {
	block, err := expr.EvalDims(text, nil)
	if err != nil {
		return block, err
	}
	return block, launch.CheckBlock(block)
}

func (a *app) inspectKernelCommand(spec *kernels.Spec, r *inspect.Request) *cobra.Command {
	cmd := kernelCommand(spec, fmt.Sprintf("  cudakit inspect %[1]s --block 512\n  cudakit inspect %[1]s --sass", spec.Name))
	filter := launch.Key{Kernel: spec.Name}
	flags := cmd.Flags()
	flags.Var(parsed(&filter.Variant, "", "name", quantity.OneOf(append(spec.VariantNames(), "all")...)), "variant", "only this variant (default: all; for code, tuned)")
	flags.Var(parsed(&filter.DType, "", "name", func(text string) (string, error) {
		t, err := dtype.ParseFloat(text)
		return t.String(), err
	}), "dtype", "only this element type (default: all; for code, f32)")
	flags.Var(parsed(&filter.Rows, "", "count", quantity.Count), "rows", "only this shape; 0 is the generic one (default: all; for code, 0)")
	flags.Var(parsed(&filter.Cols, "", "count", quantity.Count), "cols", "only this shape")
	completeWith(cmd, "variant", spec.VariantNames()...)
	dtypes, _ := spec.Param("dtype")
	completeWith(cmd, "dtype", dtypes.Choices...)
	cmd.RunE = func(*cobra.Command, []string) error {
		r.Filter = filter
		r.HasRows = flags.Changed("rows")
		r.HasCols = flags.Changed("cols")
		return a.inspect(*r)
	}
	return cmd
}

func (a *app) inspect(r inspect.Request) error {
	r.Backend, r.Device = a.job.Backend, a.job.Device
	in, err := inspect.Run(a.ctx, r, a.notice)
	if err != nil {
		return err
	}
	if (r.PTX || r.SASS) && a.format != report.JSON {
		return in.WriteCode(a.stdout)
	}
	for _, note := range in.Notes {
		a.notice(note)
	}
	return a.showSheets(in, in.Sheets(a.format == report.CSV)...)
}

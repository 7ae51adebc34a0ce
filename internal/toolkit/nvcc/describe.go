package nvcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// describe gathers the result of a successful compile from the files and the log that it left.
func (b *builder) describe(ctx context.Context, log string) (*result, error) {
	built := &result{
		cubin: []byte(b.kept(releaseFolder, ".cubin")), ptx: b.kept(releaseFolder, ".ptx"),
		Instances: map[string]string{}, Warnings: warningsIn(b.cleanLog(log)),
	}
	source, all := b.units[0], b.allUnits()
	if !slices.Contains(source.files, source.source) {
		return nil, errors.New("its preprocessed text does not say which headers were read")
	}
	own := newOwnNames(source.code)
	built.Declarations = slices.DeleteFunc(scanDeclarations(source.code), func(d declaration) bool { return !own.has(d.Name) })
	built.SourceSHA256 = hash(all.ownContents())
	built.Inputs.add(slices.DeleteFunc(all.ownFiles(), b.holds)...)
	built.Files = slices.DeleteFunc(all.files, func(path string) bool { return b.holds(path) || all.system[path] && b.isInstalled(path) })
	if source.language != languageCUDA || b.Product == productListing {
		return built, nil
	}
	return built, b.describeDeviceCode(ctx, built, own)
}

func (b *builder) describeDeviceCode(ctx context.Context, built *result, own ownNames) error {
	entries, err := readCubin(built.cubin)
	if err != nil {
		return err
	}
	code := parsePTX(built.ptx)
	declared := b.debugInfo(ctx, code, own, built.Declarations)
	usage := parseResourceUsage(b.units[0].log)
	built.Variables = ownVariables(code, declared.variables, own)

	for symbol, entry := range entries {
		kernel := usage[symbol]
		kernel.Name, kernel.Symbol = KernelName(symbol), symbol
		kernel.MaxThreads = entry.maxThreads
		kernel.UsesDynamicShared = code.usesDynamicShared(symbol)
		kernel.Cooperative, kernel.Cluster = code.syncsGrid(symbol), code.cluster(symbol)
		kernel.Reads, kernel.Writes = code.variablesUsed(symbol, built.Variables)
		kernel.Effects = code.effects(symbol)
		kernel.Arithmetic = code.arithmetic(symbol)
		kernel.Synchronization = code.synchronization(symbol)
		params, found := declared.params[demangled(symbol)]
		kernel.Params = paramsForSizes(params, mangledTypes(symbol), entry.paramSizes)
		if !own.has(kernel.Name) {
			built.LibraryKernels = append(built.LibraryKernels, symbol)
		} else if b.isForLaunches() && len(kernel.Params) > 0 && !found {
			built.Warnings = append(built.Warnings, fmt.Sprintf("%s: warning: the parameters of %s have no names, "+
				"as a compile with -G did not describe them; call them arg0, arg1 and so on", b.Source, kernel.Name))
		}
		built.Kernels = append(built.Kernels, kernel)
	}
	slices.SortFunc(built.Kernels, func(x, y Kernel) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Symbol, y.Symbol))
	})
	for i, name := range b.Instances {
		built.Instances[name.String()] = instanceSymbol(code, i, built.Kernels)
	}
	return nil
}

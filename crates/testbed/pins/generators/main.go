// Binds package schemas with Pulumi's own binder, and generates their SDKs as `pulumi package add` does.
//
// The language hosts that would do this for the CLI are not published as Go modules, but their generators are.
//
//	generate-sdks <base schema> <languages, joined by commas> <schema>...
//
// The SDK for a/b.json goes to a/b/<language>. With no language, the schemas are only bound.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/blang/semver"
	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

const tool = "generate-sdks"

// loader answers every request with the base package, whose members are bound on demand.
type loader struct{ base *schema.PartialPackage }

func (l *loader) LoadPackage(string, *semver.Version) (*schema.Package, error) {
	return l.base.Definition()
}

func (l *loader) LoadPackageV2(context.Context, *schema.PackageDescriptor) (*schema.Package, error) {
	return l.base.Definition()
}

func (l *loader) LoadPackageReference(string, *semver.Version) (schema.PackageReference, error) {
	return l.base, nil
}

func (l *loader) LoadPackageReferenceV2(context.Context, *schema.PackageDescriptor) (schema.PackageReference, error) {
	return l.base, nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: generate-sdks <base schema> <languages> <schema>...")
	}
	languages := strings.FieldsFunc(os.Args[2], func(c rune) bool { return c == ',' })
	packages := &loader{}
	packages.base = must(schema.ImportPartialSpec(read[schema.PartialPackageSpec](os.Args[1]), nil, packages))
	for _, path := range os.Args[3:] {
		log.SetPrefix(path + ": ")
		pkg, diagnostics, err := schema.BindSpec(read[schema.PackageSpec](path), packages, schema.ValidationOptions{})
		check(err)
		// A warning would reach the user too.
		if len(diagnostics) > 0 {
			log.Fatal(diagnostics.Error())
		}
		pkg.SupportPack = true
		for _, language := range languages {
			for name, contents := range must(generate(language, pkg, packages)) {
				file := filepath.Join(strings.TrimSuffix(path, ".json"), language, name)
				check(os.MkdirAll(filepath.Dir(file), 0o755))
				check(os.WriteFile(file, contents, 0o644))
			}
		}
	}
}

func generate(language string, pkg *schema.Package, packages schema.ReferenceLoader) (map[string][]byte, error) {
	switch language {
	case "go":
		return golang.GeneratePackage(tool, pkg, nil)
	case "nodejs":
		return nodejs.GeneratePackage(tool, pkg, nil, nil, true, packages)
	case "python":
		return python.GeneratePackage(tool, pkg, nil, packages)
	}
	return nil, fmt.Errorf("there is no generator for %s", language)
}

func read[T any](path string) (value T) {
	check(json.Unmarshal(must(os.ReadFile(path)), &value))
	return value
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

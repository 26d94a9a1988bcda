// Writes the descriptors of every protobuf file that the envoy-gateway command links, which are exactly the types
// that its protojson calls can resolve.
package main

import (
	"log"
	"os"
	"sort"

	_ "github.com/envoyproxy/gateway/cmd/envoy-gateway/root"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

func main() {
	var files []protoreflect.FileDescriptor
	protoregistry.GlobalFiles.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		files = append(files, file)
		return true
	})
	sort.Slice(files, func(i, j int) bool { return files[i].Path() < files[j].Path() })

	set := &descriptorpb.FileDescriptorSet{}
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		descriptor := protodesc.ToFileDescriptorProto(file)
		descriptor.Options, descriptor.Service, descriptor.SourceCodeInfo = nil, nil, nil
		descriptor.Dependency, descriptor.PublicDependency, descriptor.WeakDependency = nil, nil, nil
		for i := range file.Imports().Len() {
			// An import that only supplies options need not be linked.
			if imported := file.Imports().Get(i); !imported.IsPlaceholder() {
				add(imported.FileDescriptor)
				descriptor.Dependency = append(descriptor.Dependency, imported.Path())
			}
		}
		set.File = append(set.File, descriptor)
	}
	for _, file := range files {
		add(file)
	}

	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(set)
	if err == nil {
		err = os.WriteFile(os.Args[1], encoded, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

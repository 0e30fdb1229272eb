target_sources(slicefill_objects PRIVATE graph.c network.c plain.c safetensors.c)

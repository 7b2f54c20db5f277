# One layer of the toolchain's image, on top of the layers before it.
#
# Tussock assembles the layers as folders, which bubblewrap uses as they are, and sends each to the
# engine with this file. So both sandboxes run the same bytes, and nothing is pulled or downloaded.
ARG BASE=scratch
FROM ${BASE}
COPY layer/ /

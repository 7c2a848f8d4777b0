version: v2
plugins:
  - local: protoc-gen-go
    out: .
    opt: paths=source_relative
  # Only the storage types (messages/storepb) are hot enough to need codecs without reflection.
  - local: protoc-gen-go-vtproto
    out: .
    opt:
      - paths=source_relative
      - features=marshal+unmarshal+size+clone
    types:
      - baton.store

# Two Hive metastores behind one port: metafed serve examples/metafed.yaml
federations:
  main:
    sources:
      # The lowest rank is the primary. It owns every name that it has, and new databases are created in it.
      - {name: warehouse, rank: 1, kind: hive, uri: "thrift://127.0.0.1:19083"}
      # A database that both have is shadowed here. Add `prefix: legacy_` to reach this source's under other names.
      - {name: legacy, rank: 2, kind: hive, uri: "thrift://127.0.0.1:29083"}

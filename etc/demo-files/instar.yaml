# The demo's configuration.
state_dir: state
pipelines:
  shop:
    source:
      plugin: postgres
      url: postgresql://shop:${SHOP_PASSWORD}@127.0.0.1:${SHOP_PORT}/shop
    targets:
      local: {plugin: sqlite, path: shop.db}
      feed: {plugin: jsonl, path: shop.jsonl}

# yaml-language-server: $schema=schemas/workspace.schema.json
timezone: UTC

dataSources:
  inbox: { type: file, path: ./inbox }
  lake: { type: file, path: ./lake }
  # shop: { type: pg, url: "postgres://app:${env.SHOP_PASSWORD}@localhost/shop" }

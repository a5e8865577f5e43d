-- The kinds of record that were added to the first format with owners. A server that does not know a kind passes over it.
INSERT INTO reeve_records VALUES ('owner', 'shop', 40, '{"manifest":"/shop/reeve.yaml","files":["/shop/reeve.yaml"],"services":{"old":"","web":"/shop/reeve.yaml"},"routes":{},"volumes":["shop_data"]}');
INSERT INTO reeve_records VALUES ('deletion', 'blog', 40, '{"millis":1798286371483}');

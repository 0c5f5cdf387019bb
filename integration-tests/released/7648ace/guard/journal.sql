BEGIN TRANSACTION;
CREATE TABLE invoices (id TEXT PRIMARY KEY, payee TEXT NOT NULL, unpaid BIGINT NOT NULL);
INSERT INTO "invoices" VALUES('INV-1','Paper Mill',24000);
INSERT INTO "invoices" VALUES('INV-2','Ink Works',0);
INSERT INTO "invoices" VALUES('INV-3','Ink Works',90000);
CREATE TABLE payments (id TEXT PRIMARY KEY, invoice TEXT NOT NULL, pence BIGINT NOT NULL, principal TEXT NOT NULL);
INSERT INTO "payments" VALUES('pay_01a2d69d1677760cbfc369c3de8bf885','INV-2',70000,'clerk');
CREATE TABLE remit_actions (
         idempotency_key TEXT PRIMARY KEY, action TEXT NOT NULL UNIQUE, entry TEXT NOT NULL, at_ms BIGINT NOT NULL);
INSERT INTO "remit_actions" VALUES('226a9d5adebfadc2a5ae34e900a1f2ea0fd076c2c737b7936aa2ac758668a580','act_01a2d69d1677760cbfc369c3de8bf885','{"action":"act_01a2d69d1677760cbfc369c3de8bf885","request":"c35ffb6cddbadb85f930706d7fd2c85d54313fde618a151f00ea7df9ced65fba","result":{"id":"pay_01a2d69d1677760cbfc369c3de8bf885"}}',1798896949162);
INSERT INTO "remit_actions" VALUES('7c24d87fd43183390f4bd7ed342587aeaec201c3e2315a3be62253b6d855736a','act_01a2d69d195173548023bb80259a3a52','{"closed":"this does not fit the limit `pence a day`"}',1798896949764);
CREATE TABLE remit_spending (
         name TEXT NOT NULL, until_ms BIGINT NOT NULL, amount BIGINT NOT NULL, PRIMARY KEY (name, until_ms));
INSERT INTO "remit_spending" VALUES('pence a day',9223372036854775807,0);
INSERT INTO "remit_spending" VALUES('pence a day',1798983360000,70000);
COMMIT;

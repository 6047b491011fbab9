PRAGMA application_id = 1953395321;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE configs (id INTEGER PRIMARY KEY, config TEXT NOT NULL);
INSERT INTO "configs" VALUES(1,'{"decay":0.868435796299365,"depth":6,"growth":2.7581837413575894,"heuristic":"a","keep":0.09036278678822712,"noise":0.6646093260665848,"phase":"a","restarts":13}');
INSERT INTO "configs" VALUES(2,'{"decay":0.5040056316095753,"depth":13,"growth":1.8313505184594043,"heuristic":"b","keep":0.1814831221476505,"noise":0.19267573350494516,"phase":"a","restarts":9239}');
INSERT INTO "configs" VALUES(3,'{"decay":0.6437851829783199,"depth":2,"growth":1.2454985613946594,"heuristic":"b","keep":0.8727551223770891,"noise":0.9261437807109529,"phase":"b","restarts":176}');
INSERT INTO "configs" VALUES(4,'{"decay":0.9301220746907157,"depth":1,"growth":1.4115511711847573,"heuristic":"b","keep":0.6459125551933838,"noise":0.3788914361453466,"phase":"b","restarts":113}');
CREATE TABLE journal (
    attempt INTEGER NOT NULL, step INTEGER NOT NULL, runs INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (attempt, step)
) WITHOUT ROWID;
INSERT INTO "journal" VALUES(0,0,0,'a stage''s budget','[Infinity, Infinity, 100.0]');
INSERT INTO "journal" VALUES(0,1,0,'the runs left','10');
INSERT INTO "journal" VALUES(0,2,0,'the workers','3');
INSERT INTO "journal" VALUES(0,3,4,'the next run','1');
INSERT INTO "journal" VALUES(0,4,5,'the next run','1');
INSERT INTO "journal" VALUES(0,5,6,'the next run','0');
INSERT INTO "journal" VALUES(0,6,7,'the next run','1');
INSERT INTO "journal" VALUES(0,7,8,'the next run','2');
INSERT INTO "journal" VALUES(0,8,9,'the next run','1');
INSERT INTO "journal" VALUES(0,9,10,'the next run','1');
INSERT INTO "journal" VALUES(0,10,11,'the next run','1');
INSERT INTO "journal" VALUES(0,11,11,'the runs left','5');
INSERT INTO "journal" VALUES(0,12,11,'the workers','3');
INSERT INTO "journal" VALUES(0,13,12,'the next run','1');
INSERT INTO "journal" VALUES(0,14,13,'the next run','1');
INSERT INTO "journal" VALUES(0,15,14,'the next run','2');
INSERT INTO "journal" VALUES(0,16,15,'the next run','0');
INSERT INTO "journal" VALUES(0,17,16,'a time limit','"target_seconds"');
INSERT INTO "journal" VALUES(0,18,16,'the kind of budget','true');
INSERT INTO "journal" VALUES(0,19,16,'the runs left','12');
INSERT INTO "journal" VALUES(0,20,16,'the runs left','12');
INSERT INTO "journal" VALUES(0,21,21,'the runs left','7');
INSERT INTO "journal" VALUES(0,22,26,'the runs left','2');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('kind','"tuning"');
INSERT INTO "meta" VALUES('identity','{"the target": {"kind": "f1cd25d423fdb183082b", "code": "2e38e77b22c314a449e9", "shape": "b5938f9096be49faa305", "noise": "51708e0a5e240c50d4cb"}, "the space": {"decay": "84d840b16b9a3fc5570d", "heuristic": "fe6fa6f9498dec161035", "restarts": "21e56130b273950475cc", "noise": "2fd811e9ce7723d3e769", "phase": "f47f825ceb96691a5693", "growth": "930550372cde3a5f43e3", "depth": "ea7d1e3d05a10e1b6893", "keep": "2fd811e9ce7723d3e769", "the forbidden clauses": "2e38e77b22c314a449e9"}, "the instances": {"number 1": "a60e1a886737d5982d14", "number 2": "f12e50bb5f572277959c", "number 3": "9baa4c0b9d6b02096eae", "number 4": "9ba822fa98e5b159f2ae", "number 5": "201168712405bbc1db43", "number 6": "a61f1eb7dfd487abb162", "number 7": "d781b66026f5dde0e1bd", "number 8": "172d41b129dfe7ba5300", "number 9": "7896ba43be5ee0711772", "number 10": "c7b115b84589cd3f73b6", "number 11": "669c070415af40340029", "number 12": "a56e47fa64cba4d8099b", "number 13": "2962ab13f6e5689a2ba2", "number 14": "b891dfb84fabb055e467", "number 15": "270c285921dc7ff65d1d", "number 16": "f97c4bed1a6617c1a989", "number 17": "fe4eb51b8afe319fdebf", "number 18": "b85f8cb9f0d208821140", "number 19": "7fceec22022e88f6804d", "number 20": "fbad3ecf7814d7fa32c4"}, "the setting": {"objective": "92f49f30c2c41a049a66", "cutoff": "22c79e32bba0621d003a", "deterministic": "40d2f624661363c5da36", "seed": "f1ab6b1fa3e07be02cdd"}}');
INSERT INTO "meta" VALUES('search','{"the search": {"tuner": "029e5941385c7ccbeadc", "initial configs": "2e38e77b22c314a449e9", "failure_cost": "51708e0a5e240c50d4cb", "par": "22c79e32bba0621d003a", "features": "2e38e77b22c314a449e9", "order of parameters": "b69bac6bef1d1e74543d", "order of instances": "ff48bcdc233dfc3e884a"}}');
INSERT INTO "meta" VALUES('attempt','{"number": 0, "first_run": 0, "initial": [], "by_restart": false}');
INSERT INTO "meta" VALUES('budget','{"runs": null, "seconds": null, "target_seconds": 200.0}');
INSERT INTO "meta" VALUES('result','null');
INSERT INTO "meta" VALUES('test','null');
INSERT INTO "meta" VALUES('about','{"tuner": "iterated-race:asynchronous=true,share=0.5+random", "scenario": "heavy-tailed", "target": {"name": "landscape", "options": {"shape": null}}, "user_features": [], "seed": 0, "space": {"parameters": {"decay": {"type": "real", "default": 0.75, "range": [0.5, 1.0]}, "heuristic": {"type": "categorical", "default": "a", "values": ["a", "b", "c", "d"]}, "restarts": {"type": "integer", "default": 300, "log": true, "range": [10, 10000]}, "noise": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}, "phase": {"type": "categorical", "default": "b", "values": ["a", "b", "c"]}, "growth": {"type": "real", "default": 2.0, "range": [1.0, 4.0]}, "depth": {"type": "integer", "default": 10, "range": [1, 20]}, "keep": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}}, "forbidden": []}, "objective": {"metric": "cost", "maximize": false, "failure_cost": null, "par": 10.0, "timed": true}, "cutoff": 10.0, "default": {"decay": 0.75, "heuristic": "a", "restarts": 300, "noise": 0.5, "phase": "b", "growth": 2.0, "depth": 10, "keep": 0.5}, "default_source": "declared", "workers": 3, "versions": {"python": "3.15.1", "tunery": "0.1.0", "numpy": "2.5.5", "scipy": "1.18.1"}}');
CREATE TABLE phases (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, identity TEXT NOT NULL, about TEXT NOT NULL);
INSERT INTO "phases" VALUES(0,'tuning','','{"instances": ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19"], "cutoff": 10.0}');
CREATE TABLE runs (
    phase INTEGER NOT NULL, id INTEGER NOT NULL, config INTEGER NOT NULL,
    instance INTEGER NOT NULL, seed INTEGER NOT NULL, bound REAL,
    status TEXT NOT NULL, cost REAL, seconds REAL NOT NULL, metrics TEXT, message TEXT, details TEXT,
    busy REAL NOT NULL, finished_at REAL NOT NULL,
    PRIMARY KEY (phase, id)
) WITHOUT ROWID;
INSERT INTO "runs" VALUES(0,0,1,4,290694780,10.0,'ok',3.6586675568386511,3.6586675568386511,'{"expected": 44.53933335258458}',NULL,NULL,2.9084999823680846e-05,0.0016630729996904847);
INSERT INTO "runs" VALUES(0,1,1,16,216487010,10.0,'timeout',NULL,10.0,'{"expected": 92.6243816196323}',NULL,NULL,5.7577999996283324e-05,0.0013554869997278729);
INSERT INTO "runs" VALUES(0,2,1,13,226928474,10.0,'timeout',NULL,10.0,'{"expected": 90.24861163427836}',NULL,NULL,2.9975999950693222e-05,0.0015127019996725721);
INSERT INTO "runs" VALUES(0,3,1,19,43164232,10.0,'timeout',NULL,10.0,'{"expected": 63.63196348348307}',NULL,NULL,2.4786000267340569e-05,0.0027783199998339114);
INSERT INTO "runs" VALUES(0,4,1,3,15204008,10.0,'ok',7.6273552786806134,7.6273552786806134,'{"expected": 38.01094578786355}',NULL,NULL,2.6730000172392465e-05,0.0017886679997900501);
INSERT INTO "runs" VALUES(0,5,2,4,290694780,10.0,'ok',2.9190522341651879,2.9190522341651879,'{"expected": 39.85340854394924}',NULL,NULL,2.3945000066305511e-05,0.0019738749997486593);
INSERT INTO "runs" VALUES(0,6,2,13,226928474,10.0,'timeout',NULL,10.0,'{"expected": 96.56835355593608}',NULL,NULL,2.7422000130172819e-05,0.0018817719997059612);
INSERT INTO "runs" VALUES(0,7,2,19,43164232,10.0,'timeout',NULL,10.0,'{"expected": 64.5054045622125}',NULL,NULL,2.422600027784938e-05,0.0020613279998542566);
INSERT INTO "runs" VALUES(0,8,2,16,216487010,10.0,'timeout',NULL,10.0,'{"expected": 93.45043144194422}',NULL,NULL,2.6760000309877796e-05,0.0021877949998270196);
INSERT INTO "runs" VALUES(0,9,2,2,258267871,10.0,'timeout',NULL,10.0,'{"expected": 41.467643253839775}',NULL,NULL,2.4295000002894085e-05,0.00229856199985079);
INSERT INTO "runs" VALUES(0,10,3,6,160906597,10.0,'timeout',NULL,10.0,'{"expected": 38.95498264737465}',NULL,NULL,3.115800018349546e-05,0.0025675060001049133);
INSERT INTO "runs" VALUES(0,12,3,13,226928474,10.0,'timeout',NULL,10.0,'{"expected": 61.56854662329503}',NULL,NULL,2.5416999960725661e-05,0.0026653989998521865);
INSERT INTO "runs" VALUES(0,16,2,6,160906597,10.0,'timeout',NULL,10.0,'{"expected": 75.01344006047826}',NULL,NULL,2.6820000130101107e-05,0.015658328999961668);
INSERT INTO "runs" VALUES(0,17,2,3,15204008,10.0,'ok',2.7565019361162695,2.7565019361162695,'{"expected": 63.85084656562877}',NULL,NULL,2.329399967493373e-05,0.015784244999849761);
INSERT INTO "runs" VALUES(0,18,2,11,2873678,10.0,'timeout',NULL,10.0,'{"expected": 87.27934973785156}',NULL,NULL,4.4302999867795734e-05,0.015598637000039162);
INSERT INTO "runs" VALUES(0,19,2,10,66724077,10.0,'timeout',NULL,10.0,'{"expected": 88.98205256223471}',NULL,NULL,2.5718000415508868e-05,0.015735243000108312);
INSERT INTO "runs" VALUES(0,20,2,8,4447606,10.0,'timeout',NULL,10.0,'{"expected": 77.6394060155691}',NULL,NULL,2.3214000066218432e-05,0.015831943999728537);
INSERT INTO "runs" VALUES(0,21,1,6,160906597,10.0,'timeout',NULL,10.0,'{"expected": 68.01148645620562}',NULL,NULL,3.198000013071578e-05,0.016179684999769961);
INSERT INTO "runs" VALUES(0,22,1,2,258267871,10.0,'timeout',NULL,10.0,'{"expected": 42.876617062689235}',NULL,NULL,2.8714000109175686e-05,0.016294470000048023);
INSERT INTO "runs" VALUES(0,23,1,11,2873678,10.0,'timeout',NULL,10.0,'{"expected": 70.61853139459446}',NULL,NULL,2.7883000257133972e-05,0.016505946000052063);
INSERT INTO "runs" VALUES(0,24,1,10,66724077,10.0,'timeout',NULL,10.0,'{"expected": 88.2774776692744}',NULL,NULL,2.8243000087968539e-05,0.016614628999832348);
INSERT INTO "runs" VALUES(0,25,1,8,4447606,10.0,'ok',1.5531284885131418,1.5531284885131418,'{"expected": 61.59690048420243}',NULL,NULL,2.7801999749499373e-05,0.016743951000080415);
CREATE TABLE trajectory (
    runs INTEGER PRIMARY KEY, seconds REAL NOT NULL, target_seconds REAL NOT NULL, config INTEGER NOT NULL
);
INSERT INTO "trajectory" VALUES(12,0.0024439250000796164,74.205075069684455,2);
INSERT INTO "trajectory" VALUES(22,0.016832155999964016,188.51470549431389,1);
COMMIT;

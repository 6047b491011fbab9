PRAGMA application_id = 1953395321;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE configs (id INTEGER PRIMARY KEY, config TEXT NOT NULL);
INSERT INTO "configs" VALUES(1,'{"decay":0.75,"depth":10,"growth":2.0,"heuristic":"a","keep":0.5,"noise":0.5,"phase":"b","restarts":300}');
INSERT INTO "configs" VALUES(2,'{"decay":0.75,"depth":14,"growth":2.0,"heuristic":"d","keep":0.3333333333333333,"noise":1.0,"phase":"c","restarts":300}');
INSERT INTO "configs" VALUES(3,'{"decay":1.0,"depth":4,"growth":2.0,"heuristic":"b","keep":0.8333333333333333,"noise":0.6666666666666666,"phase":"a","restarts":3162}');
INSERT INTO "configs" VALUES(4,'{"decay":0.5833333333333334,"depth":1,"growth":4.0,"heuristic":"a","keep":0.5,"noise":0.16666666666666666,"phase":"c","restarts":300}');
INSERT INTO "configs" VALUES(5,'{"decay":0.8333333333333333,"depth":4,"growth":4.0,"heuristic":"c","keep":0.5,"noise":0.16666666666666666,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(6,'{"decay":0.8333333333333333,"depth":7,"growth":2.0,"heuristic":"b","keep":0.3333333333333333,"noise":0.3333333333333333,"phase":"b","restarts":100}');
INSERT INTO "configs" VALUES(7,'{"decay":0.5,"depth":4,"growth":3.0,"heuristic":"a","keep":1.0,"noise":0.6666666666666666,"phase":"c","restarts":316}');
INSERT INTO "configs" VALUES(8,'{"decay":0.6666666666666666,"depth":7,"growth":1.0,"heuristic":"c","keep":0.0,"noise":0.16666666666666666,"phase":"c","restarts":100}');
INSERT INTO "configs" VALUES(9,'{"decay":0.75,"depth":4,"growth":2.5,"heuristic":"b","keep":0.8333333333333333,"noise":0.3333333333333333,"phase":"a","restarts":1000}');
INSERT INTO "configs" VALUES(10,'{"decay":1.0,"depth":20,"growth":1.0,"heuristic":"a","keep":0.16666666666666666,"noise":0.6666666666666666,"phase":"b","restarts":32}');
INSERT INTO "configs" VALUES(11,'{"decay":0.75,"depth":17,"growth":1.5,"heuristic":"c","keep":0.0,"noise":0.3333333333333333,"phase":"a","restarts":100}');
INSERT INTO "configs" VALUES(12,'{"decay":0.8333333333333333,"depth":7,"growth":4.0,"heuristic":"c","keep":0.5,"noise":0.16666666666666666,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(13,'{"decay":0.8333333333333333,"depth":4,"growth":4.0,"heuristic":"b","keep":0.5,"noise":0.16666666666666666,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(14,'{"decay":0.9166666666666666,"depth":4,"growth":4.0,"heuristic":"c","keep":0.5,"noise":0.16666666666666666,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(15,'{"decay":0.8333333333333333,"depth":4,"growth":3.0,"heuristic":"c","keep":0.5,"noise":0.16666666666666666,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(16,'{"decay":0.5,"depth":4,"growth":4.0,"heuristic":"c","keep":0.5,"noise":0.16666666666666666,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(17,'{"decay":0.8333333333333333,"depth":4,"growth":4.0,"heuristic":"c","keep":0.5,"noise":0.8333333333333333,"phase":"a","restarts":10}');
INSERT INTO "configs" VALUES(18,'{"decay":0.8333333333333333,"depth":4,"growth":4.0,"heuristic":"c","keep":0.5,"noise":0.5,"phase":"a","restarts":10}');
CREATE TABLE journal (
    attempt INTEGER NOT NULL, step INTEGER NOT NULL, runs INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (attempt, step)
) WITHOUT ROWID;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('kind','"tuning"');
INSERT INTO "meta" VALUES('identity','{"the target": {"kind": "f1cd25d423fdb183082b", "code": "2e38e77b22c314a449e9", "shape": "b5938f9096be49faa305", "noise": "51708e0a5e240c50d4cb"}, "the space": {"decay": "84d840b16b9a3fc5570d", "heuristic": "fe6fa6f9498dec161035", "restarts": "21e56130b273950475cc", "noise": "2fd811e9ce7723d3e769", "phase": "f47f825ceb96691a5693", "growth": "930550372cde3a5f43e3", "depth": "ea7d1e3d05a10e1b6893", "keep": "2fd811e9ce7723d3e769", "the forbidden clauses": "2e38e77b22c314a449e9"}, "the instances": {"number 1": "a60e1a886737d5982d14", "number 2": "f12e50bb5f572277959c", "number 3": "9baa4c0b9d6b02096eae", "number 4": "9ba822fa98e5b159f2ae", "number 5": "201168712405bbc1db43", "number 6": "a61f1eb7dfd487abb162", "number 7": "d781b66026f5dde0e1bd", "number 8": "172d41b129dfe7ba5300", "number 9": "7896ba43be5ee0711772", "number 10": "c7b115b84589cd3f73b6", "number 11": "669c070415af40340029", "number 12": "a56e47fa64cba4d8099b", "number 13": "2962ab13f6e5689a2ba2", "number 14": "b891dfb84fabb055e467", "number 15": "270c285921dc7ff65d1d", "number 16": "f97c4bed1a6617c1a989", "number 17": "fe4eb51b8afe319fdebf", "number 18": "b85f8cb9f0d208821140", "number 19": "7fceec22022e88f6804d", "number 20": "fbad3ecf7814d7fa32c4"}, "the setting": {"objective": "92f49f30c2c41a049a66", "cutoff": "22c79e32bba0621d003a", "deterministic": "40d2f624661363c5da36", "seed": "f1ab6b1fa3e07be02cdd"}}');
INSERT INTO "meta" VALUES('search','{"the search": {"tuner": "c5c4524b0b1283802be7", "initial configs": "2e38e77b22c314a449e9", "failure_cost": "51708e0a5e240c50d4cb", "par": "22c79e32bba0621d003a", "features": "2e38e77b22c314a449e9", "order of parameters": "b69bac6bef1d1e74543d", "order of instances": "ff48bcdc233dfc3e884a"}}');
INSERT INTO "meta" VALUES('attempt','{"number": 0, "first_run": 0, "initial": [], "by_restart": false}');
INSERT INTO "meta" VALUES('budget','{"runs": 50, "seconds": null, "target_seconds": null}');
INSERT INTO "meta" VALUES('result','null');
INSERT INTO "meta" VALUES('test','null');
INSERT INTO "meta" VALUES('about','{"tuner": "paramils", "scenario": "heavy-tailed", "target": {"name": "landscape", "options": {"shape": null}}, "user_features": [], "seed": 0, "space": {"parameters": {"decay": {"type": "real", "default": 0.75, "range": [0.5, 1.0]}, "heuristic": {"type": "categorical", "default": "a", "values": ["a", "b", "c", "d"]}, "restarts": {"type": "integer", "default": 300, "log": true, "range": [10, 10000]}, "noise": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}, "phase": {"type": "categorical", "default": "b", "values": ["a", "b", "c"]}, "growth": {"type": "real", "default": 2.0, "range": [1.0, 4.0]}, "depth": {"type": "integer", "default": 10, "range": [1, 20]}, "keep": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}}, "forbidden": []}, "objective": {"metric": "cost", "maximize": false, "failure_cost": null, "par": 10.0, "timed": true}, "cutoff": 10.0, "default": {"decay": 0.75, "heuristic": "a", "restarts": 300, "noise": 0.5, "phase": "b", "growth": 2.0, "depth": 10, "keep": 0.5}, "default_source": "declared", "workers": 3, "versions": {"python": "3.15.1", "tunery": "0.1.0", "numpy": "2.5.5", "scipy": "1.18.1"}}');
CREATE TABLE phases (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, identity TEXT NOT NULL, about TEXT NOT NULL);
INSERT INTO "phases" VALUES(0,'tuning','','{"instances": ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19"], "cutoff": 10.0}');
CREATE TABLE runs (
    phase INTEGER NOT NULL, id INTEGER NOT NULL, config INTEGER NOT NULL,
    instance INTEGER NOT NULL, seed INTEGER NOT NULL, bound REAL,
    status TEXT NOT NULL, cost REAL, seconds REAL NOT NULL, metrics TEXT, message TEXT, details TEXT,
    busy REAL NOT NULL, finished_at REAL NOT NULL,
    PRIMARY KEY (phase, id)
) WITHOUT ROWID;
INSERT INTO "runs" VALUES(0,0,1,4,290694780,10.0,'timeout',NULL,10.0,'{"expected": 23.05554580058215}',NULL,NULL,5.5624000196985435e-05,0.0013518300002033357);
INSERT INTO "runs" VALUES(0,1,2,4,290694780,10.0,'ok',2.6428223427703035,2.6428223427703035,'{"expected": 27.795877483132475}',NULL,NULL,3.3722999887686456e-05,0.0016248910001195327);
INSERT INTO "runs" VALUES(0,2,2,19,43164232,10.0,'timeout',NULL,10.0,'{"expected": 47.39635958237911}',NULL,NULL,2.988599999298458e-05,0.0017796410002119956);
INSERT INTO "runs" VALUES(0,3,3,4,290694780,2.6528223427703033,'capped',NULL,2.6528223427703033,'{"expected": 41.01928539632746}',NULL,NULL,3.0217000130505767e-05,0.0019402620000619208);
INSERT INTO "runs" VALUES(0,4,4,4,290694780,2.6528223427703033,'ok',0.94913806597069828,0.94913806597069828,'{"expected": 30.215780105810605}',NULL,NULL,3.5767000099440338e-05,0.0020856539999840607);
INSERT INTO "runs" VALUES(0,5,4,19,43164232,10.0,'timeout',NULL,10.0,'{"expected": 54.84388134026135}',NULL,NULL,2.5417999950150261e-05,0.002171084000110568);
INSERT INTO "runs" VALUES(0,6,4,6,160906597,10.0,'timeout',NULL,10.0,'{"expected": 66.86442279259462}',NULL,NULL,3.2740999813540839e-05,0.0063963930001591507);
INSERT INTO "runs" VALUES(0,7,4,2,258267871,10.0,'timeout',NULL,10.0,'{"expected": 55.53923992557348}',NULL,NULL,0.0040675839995856222,0.0063265620001402567);
INSERT INTO "runs" VALUES(0,8,5,4,290694780,0.95913806597069828,'ok',0.18865363071526217,0.18865363071526217,'{"expected": 1.5037722539842564}',NULL,NULL,3.1338000098912744e-05,0.0065733540000110224);
INSERT INTO "runs" VALUES(0,9,5,19,43164232,10.0,'ok',3.6612538888098793,3.6612538888098793,'{"expected": 4.4142273489841335}',NULL,NULL,2.6188999981968664e-05,0.0066644540002016584);
INSERT INTO "runs" VALUES(0,10,5,6,160906597,10.0,'ok',3.9242643397669821,3.9242643397669821,'{"expected": 8.657362531289916}',NULL,NULL,2.646000029926654e-05,0.0067655530001502484);
INSERT INTO "runs" VALUES(0,11,5,2,258267871,10.0,'ok',0.47767829687695101,0.47767829687695101,'{"expected": 2.4027234671432502}',NULL,NULL,2.3223999960464425e-05,0.0068432990001383587);
INSERT INTO "runs" VALUES(0,12,5,13,226928474,10.0,'ok',5.2039383405256476,5.2039383405256476,'{"expected": 28.214756966015546}',NULL,NULL,2.4044999918260146e-05,0.0069360329998744419);
INSERT INTO "runs" VALUES(0,13,6,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 0.888006288981154}',NULL,NULL,2.7330999728292227e-05,0.0070677889998478349);
INSERT INTO "runs" VALUES(0,14,7,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 58.69215383781919}',NULL,NULL,2.600900006655138e-05,0.0071890959998199833);
INSERT INTO "runs" VALUES(0,15,8,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 2.156020216428866}',NULL,NULL,2.6017999971372774e-05,0.0073101429998132517);
INSERT INTO "runs" VALUES(0,16,9,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 7.532258344557437}',NULL,NULL,2.5197000013577053e-05,0.0074281540000811219);
INSERT INTO "runs" VALUES(0,17,10,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 42.31695268249158}',NULL,NULL,2.5547999939590227e-05,0.0075439209999785817);
INSERT INTO "runs" VALUES(0,18,11,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 1.8564752334591046}',NULL,NULL,3.152899989800062e-05,0.0076650770001833735);
INSERT INTO "runs" VALUES(0,19,12,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 1.5225903889114245}',NULL,NULL,2.7511000098456862e-05,0.0078231030001916224);
INSERT INTO "runs" VALUES(0,20,13,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 3.1495664683868734}',NULL,NULL,2.9865000215067994e-05,0.0079275990001406171);
INSERT INTO "runs" VALUES(0,21,14,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 1.3845305629980282}',NULL,NULL,2.3864000013418263e-05,0.0080203920001622464);
INSERT INTO "runs" VALUES(0,22,15,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 0.9051679294579588}',NULL,NULL,2.3413999770127703e-05,0.0081089079999401292);
INSERT INTO "runs" VALUES(0,23,16,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 13.935430383842988}',NULL,NULL,2.2170999727677554e-05,0.0081966920001832477);
INSERT INTO "runs" VALUES(0,24,17,4,290694780,0.19865363071526218,'capped',NULL,0.19865363071526218,'{"expected": 11.804382630308377}',NULL,NULL,2.2462000288214767e-05,0.0082835150001301372);
CREATE TABLE trajectory (
    runs INTEGER PRIMARY KEY, seconds REAL NOT NULL, target_seconds REAL NOT NULL, config INTEGER NOT NULL
);
INSERT INTO "trajectory" VALUES(1,0.0014294450002125814,10.0,1);
INSERT INTO "trajectory" VALUES(2,0.0016665289999764354,12.642822342770303,2);
INSERT INTO "trajectory" VALUES(6,0.0021948379999230383,36.244782751511302,4);
INSERT INTO "trajectory" VALUES(12,0.0068647690000034345,64.496632907680379,5);
COMMIT;

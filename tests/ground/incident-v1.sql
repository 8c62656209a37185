BEGIN TRANSACTION;
CREATE TABLE contacts (serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL,
        change INTEGER NOT NULL, received_utc_s REAL NOT NULL, signs TEXT NOT NULL, message TEXT NOT NULL);
INSERT INTO "contacts" VALUES(1,'f1-1',0,2,1.79902704104512834544e+09,'["heat", "is:f1-1"]','{"version":1,"aircraft":"owl","flight":"f1","number":1,"revision":0,"kind":"contact","lat":38.889467,"lon":-77.035239,"radius_m":5.0,"confidence":0.7,"evidence":"heat","first_seen_utc_s":1798900000.0,"last_seen_utc_s":1798900002.0,"sightings":9,"sounds":0,"sound_label":null,"moving":false,"height_source":null,"unplaced_reason":null,"merged_into":null,"simulated":false}');
INSERT INTO "contacts" VALUES(2,'f1-2',1,9,1.79902704113488507266e+09,'["heat", "is:f1-2", "movement"]','{"version":1,"aircraft":"owl","flight":"f1","number":2,"revision":1,"kind":"contact","lat":38.88946699795221,"lon":-77.03454744521218,"radius_m":5.0,"confidence":0.7,"evidence":"heat","first_seen_utc_s":1798900000.0,"last_seen_utc_s":1798900002.0,"sightings":9,"sounds":0,"sound_label":null,"moving":true,"height_source":null,"unplaced_reason":null,"merged_into":null,"simulated":false}');
CREATE TABLE counter (change INTEGER NOT NULL);
INSERT INTO "counter" VALUES(12);
CREATE TABLE decisions (change INTEGER PRIMARY KEY, contact_id TEXT NOT NULL, action TEXT NOT NULL,
        text TEXT NOT NULL, who TEXT NOT NULL, utc_s REAL NOT NULL, signs TEXT NOT NULL, undoes INTEGER);
INSERT INTO "decisions" VALUES(6,'f1-1','confirm','','Ada',1.79902704105975484848e+09,'["heat", "is:f1-1"]',NULL);
INSERT INTO "decisions" VALUES(7,'f1-1','assign','Team 2','Ada',1.7990270410847494602e+09,'["heat", "is:f1-1"]',NULL);
INSERT INTO "decisions" VALUES(8,'f1-2','dismiss','animal','Ben',1.79902704110787749289e+09,'["heat", "is:f1-2"]',NULL);
CREATE TABLE events (change INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL,
        message TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'event/f1/0',0,'{"version":1,"aircraft":"owl","flight":"f1","number":0,"revision":0,"kind":"event","utc_s":1798899970.0,"event":"takeoff","lat":38.889467,"lon":-77.035239,"text":""}');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('cover_factor','0.5');
CREATE TABLE media (change INTEGER PRIMARY KEY, contact_id TEXT NOT NULL, role TEXT NOT NULL,
        revision INTEGER NOT NULL, message TEXT NOT NULL, UNIQUE (contact_id, role));
INSERT INTO "media" VALUES(4,'f1-1','crop',0,'{"version":1,"aircraft":"owl","flight":"f1","number":1,"revision":0,"kind":"media","role":"crop","utc_s":1798900000.0,"data":"cGljdHVyZQ==","box_px":null,"other_boxes_px":[]}');
CREATE TABLE remarks (change INTEGER PRIMARY KEY, utc_s REAL NOT NULL, who TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO "remarks" VALUES(11,1.79902704114408183095e+09,'Ada','Added the segment Meadow');
INSERT INTO "remarks" VALUES(12,1.79902704115818905823e+09,'Ada','Set the cover factor to 0.5');
CREATE TABLE segments (change INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
        geometry TEXT NOT NULL);
INSERT INTO "segments" VALUES(10,'8794bd8a-6ebd-51f9-8c8c-57a9ad6e0245','Meadow','{"coordinates": [[[-77.04, 38.88], [-77.03, 38.88], [-77.03, 38.89], [-77.04, 38.88]]], "type": "Polygon"}');
CREATE TABLE tracks (change INTEGER PRIMARY KEY, aircraft TEXT NOT NULL, flight TEXT NOT NULL,
        number INTEGER NOT NULL, revision INTEGER NOT NULL, path BLOB NOT NULL, message TEXT NOT NULL,
        UNIQUE (flight, number));
INSERT INTO "tracks" VALUES(5,'owl','f1',0,0,X'0000004842CEDA4185EFFD0DDA714340CD22145B414253C0','{"version":1,"aircraft":"owl","flight":"f1","number":0,"revision":0,"kind":"track","points":[{"utc_s":1798900000.0,"lat":38.889467,"lon":-77.035239,"height_agl_m":30.0,"heading_deg":0.0,"footprint":[[38.889566087049154,-77.03540036300801],[38.889566087049154,-77.035077636992],[38.88936791272618,-77.03507763744034],[38.88936791272618,-77.03540036255967]],"ground_pixel_m":0.11}],"recall":[[0.125,0.86],[0.25,0.5],[0.5,0.0]]}');
CREATE INDEX contacts_by_change ON contacts (change);
COMMIT;
PRAGMA user_version = 1;

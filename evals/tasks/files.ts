/** The folder that the built-in file tools see. */
export const FILES: Readonly<Record<string, string>> = {
  "club/rules.md":
    "# Rowing club\n\nMembership costs 35 pounds a month. A guest pass costs 8 pounds.\nThe boathouse opens at 06:30. The captain is elected in November.\n\n## Safety\n\nLife jackets are stored in the green shed.\n",
  "infra/prod.yaml":
    "service: checkout\nreplicas: 14\nmemory_gb: 6\ndatabase:\n  engine: postgres\n  port: 6432\ncache:\n  engine: valkey\n  port: 6380\n",
  "infra/staging.yaml": "service: checkout\nreplicas: 3\nmemory_gb: 8\n",
  "trip/plan.txt":
    "Destination: Shanghai\nHotel: Jade Court\nNights: 5\nPrice per night: 92\nPacking list: trip/packing.txt\n",
  "trip/packing.txt": "Suitcase colour: orange\nLock code: 5082\n",
  "fair.txt": "The book fair is held in Beijing.\nOur stand is number 417.\nThe stand measures 27 square metres.\n",
  "handbook/index.md":
    "# Handbook\n\nParking is covered in handbook/cars.md.\nPrinting is covered in handbook/machines.md.\nExpenses are covered in handbook/money.md.\n",
  "handbook/cars.md": "Visitor parking is on level B3.\nA parking permit costs 240 euros.\n",
  "handbook/machines.md": "The printing PIN is 9051.\nToner is kept in the basement.\n",
  "handbook/money.md": "Expenses are approved by the controller.\nThe daily limit for expenses is 65 euros.\n",
  "app/release.json": '{"codename":"Heron","build":2087,"maintainer":{"team":"Tooling","email":"tools@example.com"}}',
  "staff.csv": "role,office,phone\nDesigner,Porto,5521\nAccountant,Graz,5544\nEngineer,Turku,5590\n",
  "kitchen/soup.txt": "Lentil soup\n\nServes 4 people.\nUse 320 grams of lentils.\nSimmer for 45 minutes.\n",
  "shop/january.csv": "product,sales\nmugs,410\nplates,1275\nbowls,630\n",
  "shop/february.csv": "product,sales\nmugs,520\nplates,990\nbowls,1185\n",
  "runs.csv": "day,distance,minutes\nMon,5.2,31\nWed,8,49\nFri,12.4,77\nSun,6.4,39\n",
  "energy/meter.tsv": "month\tkwh\nApril\t212\nMay\t187\nJune\t149\nJuly\t164\n",
  "energy/solar.tsv": "month\tkwh\nApril\t95\nMay\t140\nJune\t171\nJuly\t158\n",
  "class/marks.csv": "pupil_id,mark\n1,64\n2,88\n3,71\n4,93\n5,59\n",
  "资料/会议.txt": "会议地点：三号楼\n参会人数：46\n每人餐费：55\n举办城市：上海\n",
  "资料/设备.txt": "打印机型号：LX-300\n保修期：24 个月\n门禁密码：7743\n",
  "账目/一月.csv": "项目,金额\n房租,3200\n水电,415\n交通,260\n",
  "账目/二月.csv": "项目,金额\n房租,3200\n水电,530\n交通,385\n",
};

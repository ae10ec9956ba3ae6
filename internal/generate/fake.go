package generate

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Kinds lists what a column's type may be.
func Kinds() []string {
	return append([]string{Sequence, Integer, Decimal, Boolean, Date, Timestamp, Text}, slices.Sorted(maps.Keys(fakes))...)
}

// The lists are Seatrial's own, so that no library's upgrade changes users' data. They have the
// accents, apostrophes and commas that break programs. Addresses and numbers are reserved for examples.
var (
	firstNames = strings.Split("Ada,Amara,Ana,Arjun,Aylin,Björn,Camila,Chen,Chloé,Daniel,Darius,Elena,Emeka,Emma,Farah,Felix,Grace,Hana,Hugo,Ingrid,Isaac,"+
		"Jamal,José,Julia,Kai,Kenji,Lars,Layla,Leon,Lucía,Łukasz,Malik,Maria,Mateo,Mei,Mia,Nadia,Nikos,Noah,Olga,Omar,Priya,Rafael,Rosa,Samuel,Sofia,Tariq,Thandi,Yuki,Zoë", ",")
	lastNames = strings.Split("Adeyemi,Andersson,Baker,Bianchi,Brown,Chaudhry,Cohen,Costa,da Silva,Demir,Dubois,Fischer,García,Gupta,Haddad,Hansen,Ivanova,Jansen,Johnson,Kim,"+
		"Kowalski,Lee,Li,López,MacLeod,Martin,Mbeki,Müller,Murphy,Nakamura,Nguyen,Novák,O'Brien,Okafor,Papadopoulos,Park,Patel,Petrov,Rossi,Santos,Sato,Schmidt,Singh,"+
		"Smith,Smith-Jones,Tanaka,van der Berg,Virtanen,Wang,Williams", ",")
	places = strings.Split("Accra,Ghana|Amsterdam,Netherlands|Athens,Greece|Auckland,New Zealand|Bangkok,Thailand|Berlin,Germany|Bogotá,Colombia|Buenos Aires,Argentina|Cairo,Egypt|"+
		"Cape Town,South Africa|Chicago,United States|Delhi,India|Dublin,Ireland|Hanoi,Vietnam|Helsinki,Finland|Istanbul,Türkiye|Jakarta,Indonesia|Kraków,Poland|Lagos,Nigeria|"+
		"Lima,Peru|Lisbon,Portugal|London,United Kingdom|Lyon,France|Madrid,Spain|Mexico City,Mexico|Milan,Italy|Montréal,Canada|Mumbai,India|Munich,Germany|Nairobi,Kenya|"+
		"New York,United States|Osaka,Japan|Oslo,Norway|Paris,France|São Paulo,Brazil|Seoul,South Korea|St. John's,Canada|Sydney,Australia|Tokyo,Japan|Zürich,Switzerland", "|")
	words = strings.Fields("amber anchor apple autumn basket beacon birch bridge candle canyon cedar circle cloud copper coral delta ember falcon field forest garden glacier " +
		"granite harbour hazel hill island juniper kettle lake lantern maple market meadow mill morning north ocean orchard pebble pine quarry river saddle silver " +
		"spring station stone summit thistle timber valley willow winter")
	streets   = []string{"Street", "Road", "Avenue", "Lane", "Way", "Square"}
	companies = []string{" Ltd", ", Inc.", " & Sons", " GmbH", " Group", " Works"}
	domains   = []string{"example.com", "example.org", "example.net"}
	networks  = []string{"192.0.2.", "198.51.100.", "203.0.113."}
)

var fakes = map[string]func(*maker){
	"first_name": func(m *maker) { m.add(m.own(0, firstNames)) },
	"last_name":  func(m *maker) { m.add(m.own(1, lastNames)) },
	"name":       func(m *maker) { m.add(m.own(0, firstNames), " ", m.own(1, lastNames)) },
	"city":       func(m *maker) { place := m.own(2, places); m.add(place[:strings.IndexByte(place, ',')]) },
	"country":    func(m *maker) { place := m.own(2, places); m.add(place[strings.IndexByte(place, ',')+1:]) },
	"company":    func(m *maker) { m.addTitle(m.any(words)); m.add(" ", m.any(lastNames), m.any(companies)) },
	"word":       func(m *maker) { m.add(m.any(words)) },
	"url":        func(m *maker) { m.add("https://", m.any(domains), "/", m.any(words), "/"); m.addNumber(1, 99999) },
	"ip":         func(m *maker) { m.add(m.any(networks)); m.addNumber(1, 254) },
	"phone":      func(m *maker) { m.add("+1 "); m.addNumber(201, 989); m.add(" 555 0"); m.addNumber(100, 199) },
	"street":     (*maker).street,
	"email":      (*maker).email,
	"sentence":   (*maker).sentence,
	"uuid":       (*maker).uuid,
}

func (m *maker) add(texts ...string) {
	for _, text := range texts {
		m.text = append(m.text, text...)
	}
}

func (m *maker) addTitle(word string) { m.text = append(append(m.text, word[0]-'a'+'A'), word[1:]...) }

func (m *maker) addNumber(least, most uint64) {
	m.text = strconv.AppendUint(m.text, least+m.random.below(most-least+1), 10)
}

func (m *maker) any(list []string) string { return list[m.random.below(uint64(len(list)))] }

// own is the same for all columns of a row, so that an email fits its name and a city its country.
func (m *maker) own(trait stream, list []string) string {
	r := (m.people + trait).at(m.number)
	return list[r.below(uint64(len(list)))]
}

func (m *maker) street() {
	m.addNumber(1, 300)
	m.add(" ")
	m.addTitle(m.any(words))
	m.add(" ", m.any(streets))
}

var unaccented = map[rune]byte{'á': 'a', 'é': 'e', 'ë': 'e', 'í': 'i', 'Ł': 'l', 'ó': 'o', 'ö': 'o', 'ü': 'u'}

// email is different in every row.
func (m *maker) email() {
	for _, name := range [...]string{m.own(0, firstNames), m.own(1, lastNames)} {
		for _, letter := range name {
			if lower := letter | 0x20; 'a' <= lower && lower <= 'z' {
				m.text = append(m.text, byte(lower))
			} else if plain, ok := unaccented[letter]; ok {
				m.text = append(m.text, plain)
			}
		}
		m.add(".")
	}
	m.text = strconv.AppendInt(m.text, int64(m.number+1), 10)
	m.add("@", m.any(domains))
}

func (m *maker) sentence() {
	m.addTitle(m.any(words))
	for range 3 + m.random.below(8) {
		if m.random.below(8) == 0 {
			m.add(",")
		}
		m.add(" ", m.any(words))
	}
	m.add(".")
}

// uuid is of version 4.
func (m *maker) uuid() {
	halves := [2]uint64{m.random.next()&^0xf000 | 0x4000, m.random.next()>>2 | 1<<63}
	for i := range 32 {
		if i == 8 || i == 12 || i == 16 || i == 20 {
			m.text = append(m.text, '-')
		}
		m.text = append(m.text, "0123456789abcdef"[halves[i/16]>>(60-i%16*4)&15])
	}
}

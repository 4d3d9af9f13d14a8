// Package lualink assembles Redis scripts from small Lua files.
//
// A file is a series of definitions that start in the first column, either
// "function name(...)" or "name = value". A script gets the definitions that
// its entry point reaches, as locals and in the order that they need.
//
// Redis evaluates every definition on every call, and that can take longer than
// the call's own work. So constants are written where they are used, and a
// function whose first line ends in "-- rare" is defined only once it is called
// for, along with whatever only such functions need.
package lualink

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	definitionStart = regexp.MustCompile(`^(?:function (\w+)\(|(\w+) = )`)
	constant        = regexp.MustCompile(`^[A-Z_]+ ?= ?(\d+|true|false|"[^"]*")\n$`)
	// Strings and table members are matched so that they are not taken for names.
	token = regexp.MustCompile(`'[^']*'|"[^"]*"|\.\.|redis\.call\b|[.:]?[A-Za-z_]\w*`)
	// Redis hashes the body of every EVAL, so spaces that mean nothing are left out.
	spacedOperator = regexp.MustCompile(`('[^']*'|"[^"]*")| ?([,+*/]|[=~<>]=?) `)
)

const rareMark = " -- rare\n"

// A Library maps each defined name to its source.
type Library map[string]string

// With returns a copy of the library with the definitions in lua/*.lua of
// files added. The files are embedded, so it panics on a fault in them.
func (l Library) With(files fs.FS) Library {
	joined := Library{}
	maps.Copy(joined, l)
	paths, _ := fs.Glob(files, "lua/*.lua") // fails only for a malformed pattern
	for _, path := range paths {
		source, err := fs.ReadFile(files, path)
		if err != nil {
			panic(err)
		}
		joined.add(string(source))
	}
	return joined
}

func (l Library) add(source string) {
	var name string
	for line := range strings.Lines(source) {
		if match := definitionStart.FindStringSubmatch(line); match != nil {
			name = match[1] + match[2]
			if l[name] != "" {
				panic("lualink: " + name + " is defined twice")
			}
		}
		if code := strings.TrimSpace(line); code != "" && !strings.HasPrefix(code, "--") {
			l[name] += spacedOperator.ReplaceAllString(code, "$1$2") + "\n"
		}
	}
}

// Define adds a name for a Lua expression.
func (l Library) Define(name, expression string) {
	l[name] = name + " = " + expression + "\n"
}

// Link returns a script that returns the result of the function entry.
func (l Library) Link(entry string) string {
	if l[entry] == "" {
		panic("lualink: " + entry + " is not defined")
	}
	isRare := func(name string) bool { return strings.Contains(l[name], rareMark) }
	common := l.reach(entry, isRare)
	deferred := slices.DeleteFunc(l.reach(entry, func(string) bool { return false }),
		func(name string) bool { return slices.Contains(common, name) })

	var script strings.Builder
	// A local is read faster than a global or a member.
	script.WriteString("local call,string,unpack,ARGV,rare,loaded=redis.call,string,unpack,ARGV\n")
	for _, name := range common {
		script.WriteString(l.render(name, deferred))
	}
	if len(deferred) > 0 {
		var members []string
		script.WriteString("function rare()\nif loaded then return loaded end\n")
		for _, name := range deferred {
			script.WriteString(l.render(name, nil))
			if isRare(name) {
				members = append(members, name+"="+name)
			}
		}
		script.WriteString("loaded={" + strings.Join(members, ",") + "}\nreturn loaded\nend\n")
	}
	return script.String() + "return " + entry + "()"
}

// reach lists what entry needs, each after what it needs itself, without
// constants and without going on to the definitions that skip names.
func (l Library) reach(entry string, skip func(name string) bool) (names []string) {
	finished := map[string]bool{}
	var include func(name string)
	include = func(name string) {
		finished[name] = false
		for _, used := range token.FindAllString(l[name], -1) {
			done, seen := finished[used]
			switch {
			case used == name || l[used] == "" || done || skip(used) || constant.MatchString(l[used]):
			case seen:
				panic("lualink: " + name + " and " + used + " need each other")
			default:
				include(used)
			}
		}
		finished[name], names = true, append(names, name)
	}
	include(entry)
	return names
}

// render returns a definition as a local, for a place where the deferred ones
// are out of scope.
func (l Library) render(name string, deferred []string) string {
	source := strings.Replace(l[name], rareMark, "\n", 1)
	return "local " + token.ReplaceAllStringFunc(source, func(word string) string {
		if match := constant.FindStringSubmatch(l[word]); match != nil {
			return match[1]
		}
		switch {
		case word == "redis.call":
			return "call"
		case slices.Contains(deferred, word):
			return "rare()." + word
		}
		return word
	})
}

// Quote returns a Lua literal for any string.
func Quote(text string) string {
	var literal strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&literal, `\%03d`, b)
		} else {
			literal.WriteByte(b)
		}
	}
	return `"` + literal.String() + `"`
}

// QuoteList returns a Lua list of strings.
func QuoteList(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = Quote(text)
	}
	return "{" + strings.Join(literals, ",") + "}"
}

// Package lualink assembles Redis scripts from small Lua files.
//
// A file is a series of definitions that start in the first column, either
// "function name(...)" or "name = value". A script gets the definitions that
// its entry point reaches, as locals and in the order that they need. Redis
// evaluates every definition on every call, so the others would only cost time.
package lualink

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"strings"
)

var (
	definitionStart = regexp.MustCompile(`^(?:function (\w+)\(|(\w+) = )`)
	// Strings and table members are matched so that they are not taken for names.
	token = regexp.MustCompile(`'[^']*'|"[^"]*"|\.\.|[.:]?[A-Za-z_]\w*`)
	// Redis hashes the body of every EVAL, so spaces that mean nothing are left out.
	spacedOperator = regexp.MustCompile(`('[^']*'|"[^"]*")| ?([,+*/]|[=~<>]=?) `)
)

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
	var script strings.Builder
	// A local is read faster than a global or a member.
	script.WriteString("local call, string, unpack, ARGV = redis.call, string, unpack, ARGV\n")
	finished := map[string]bool{}
	var include func(name string)
	include = func(name string) {
		finished[name] = false
		for _, used := range token.FindAllString(l[name], -1) {
			done, seen := finished[used]
			switch {
			case used == name || l[used] == "" || done:
			case seen:
				panic("lualink: " + name + " and " + used + " need each other")
			default:
				include(used)
			}
		}
		finished[name] = true
		script.WriteString("local " + strings.ReplaceAll(l[name], "redis.call(", "call("))
	}
	include(entry)
	return script.String() + "return " + entry + "()"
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

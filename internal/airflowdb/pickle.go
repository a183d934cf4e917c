package airflowdb

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/nlpodyssey/gopickle/pickle"
)

// The opcodes with which protocols 2 to 5 write plain data, apart from those below.
const (
	bareOpcodes = "()]}.01Naestu\x85\x86\x87\x88\x89\x94"
	frame       = 0x95
)

// Opcodes by the size of their argument. A counted one says how many bytes follow.
var (
	fixedArguments   = map[byte]int{0x80: 1, 'K': 1, 'h': 1, 'q': 1, 'M': 2, 'J': 4, 'j': 4, 'r': 4, 'G': 8}
	countedArguments = map[byte]int{'U': 1, 'T': 4, 0x8a: 1, 0x8c: 1, 0x8b: 4, 'X': 4, 0x8d: 8, frame: 8}
)

func unpickle(stored []byte) (value any, err error) {
	if !isPlainPickle(stored) {
		return nil, errNotPlain
	}
	defer func() {
		if recover() != nil { // the library panics at some damage, such as a key with no value
			err = errNotPlain
		}
	}()
	unpickler := pickle.NewUnpickler(bytes.NewReader(stored))
	unpickler.FindClass = func(string, string) (any, error) { return nil, errNotPlain }
	return unpickler.Load()
}

// isPlainPickle reports whether a pickle names no class, and has all the bytes that it says it has.
// The library would allocate whatever a damaged length asks for.
func isPlainPickle(stored []byte) bool {
	for len(stored) > 0 {
		opcode, rest := stored[0], stored[1:]
		size := fixedArguments[opcode] + countedArguments[opcode]
		if size > len(rest) || size == 0 && strings.IndexByte(bareOpcodes, opcode) < 0 {
			return false
		}
		stored = rest[size:]
		if countedArguments[opcode] > 0 {
			var count [8]byte
			copy(count[:], rest[:size])
			length := binary.LittleEndian.Uint64(count[:])
			if length > uint64(len(stored)) {
				return false
			}
			if opcode != frame { // which holds more opcodes
				stored = stored[length:]
			}
		}
	}
	return true
}

package cache_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/cache"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// fill claims an entry and writes a file of some size in it.
func fill(t *testing.T, c cache.Cache, source string, size int) *cache.Entry {
	entry := Must(c.Claim(t.Context(), source, int64(size)))(t)
	Write(t, entry.Dir, "deep/file", make([]byte, size))
	return entry
}

func isThere(entry *cache.Entry) bool {
	_, err := os.Stat(filepath.Join(entry.Dir, "deep/file"))
	return err == nil
}

func TestRoomIsMadeByEvictingTheEntryUsedLongestAgo(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir(), Limit: 250}
	first := fill(t, c, "first", 100)
	second := fill(t, c, "second", 100)
	for i, entry := range []*cache.Entry{first, second} {
		OK(t, entry.Release())
		hoursAgo := time.Duration(2-i) * time.Hour
		OK(t, os.Chtimes(entry.Dir, time.Time{}, time.Now().Add(-hoursAgo)))
	}
	usedAgain := Must(c.Claim(t.Context(), "first", 100))(t)
	OK(t, usedAgain.Release())

	third := Must(c.Claim(t.Context(), "third", 100))(t)
	Equal(t, "the first is there", isThere(first), true)
	Equal(t, "the second is there", isThere(second), false)
	OK(t, third.Release())
}

func TestAnEntryInUseStaysPastTheLimit(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir(), Limit: 10}
	entry := fill(t, c, "a", 100)
	ofAnotherUser := Must(c.Claim(t.Context(), "a", 100))(t)
	OK(t, entry.Release())
	Equal(t, "it is there while another uses it", isThere(entry), true)
	OK(t, ofAnotherUser.Release())
	Equal(t, "it is there afterwards", isThere(entry), false)
}

func TestTheCacheEvictsOnlyItsOwnFolders(t *testing.T) {
	c := cache.Cache{Dir: t.TempDir()}
	foreign := Write(t, c.Dir, "thesis/a", "1")
	own := fill(t, c, "a", 1)
	OK(t, own.Release())
	Equal(t, "its own is there", isThere(own), false)
	Equal(t, "the user's", string(Read(t, foreign)), "1")
}
